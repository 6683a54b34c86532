package imagegrid_test

import (
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/image/draw"

	"github.com/flowgrad/flowgrad/flow/imagegrid"
)

func newGray(width int, pixels ...uint8) image.Image {
	return &image.Gray{Pix: pixels, Stride: width, Rect: image.Rect(0, 0, width, len(pixels)/width)}
}

func Example() {
	grid := imagegrid.Grid{Images: []image.Image{newGray(2, 1, 2), nil, newGray(2, 3, 4)}, Columns: 2}
	rendered := grid.Render().(*image.Gray)
	for y := range grid.Size().Y {
		fmt.Printf("%3d\n", rendered.Pix[y*rendered.Stride:][:rendered.Stride])
	}
	// Output:
	// [204 204 204 204 255 255 255 255]
	// [204   1   2 204 255 255 255 255]
	// [204 204 204 204 255 255 255 255]
	// [204 204 204 204 255 255 255 255]
	// [204   3   4 204 255 255 255 255]
	// [204 204 204 204 255 255 255 255]
}

func TestRenderMatchesNearestNeighborScaler(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		grid := imagegrid.Grid{Columns: 1 + random.IntN(4), TileSize: image.Pt(1+random.IntN(9), 1+random.IntN(9)), Gap: image.Pt(random.IntN(3), random.IntN(3))}
		for range 1 + random.IntN(6) {
			bounds := image.Rect(-2, 3, random.IntN(6), 4+random.IntN(6))
			m := []draw.Image{image.NewGray(bounds), image.NewGray(bounds), image.NewNRGBA(bounds)}[random.IntN(3)]
			for i := range bounds.Dx() * bounds.Dy() {
				m.Set(bounds.Min.X+i%bounds.Dx(), bounds.Min.Y+i/bounds.Dx(), color.RGBA{uint8(random.Uint32()), uint8(random.Uint32()), 9, 255})
			}
			grid.Images = append(grid.Images, m)
		}
		stride, rowCount := grid.TileSize.Add(grid.Gap).Add(image.Pt(2, 2)), (len(grid.Images)+grid.Columns-1)/grid.Columns
		expected := image.NewRGBA(image.Rect(0, 0, grid.Columns*stride.X-grid.Gap.X, rowCount*stride.Y-grid.Gap.Y))
		draw.Draw(expected, expected.Rect, image.White, image.Point{}, draw.Src)
		for i, m := range grid.Images {
			cell := image.Rect(0, 0, grid.TileSize.X+2, grid.TileSize.Y+2).Add(image.Pt(i%grid.Columns*stride.X, i/grid.Columns*stride.Y))
			draw.Draw(expected, cell, image.NewUniform(color.Gray{Y: 204}), image.Point{}, draw.Src)
			draw.NearestNeighbor.Scale(expected, cell.Inset(1), m, m.Bounds(), draw.Src, nil)
		}
		rendered := grid.Render()
		actual := image.NewRGBA(rendered.Bounds())
		if draw.Draw(actual, actual.Rect, rendered, image.Point{}, draw.Src); !reflect.DeepEqual(actual, expected) {
			t.Fatalf("%+v renders as %v, expected %v", grid, actual, expected)
		}
	}
}

func TestSavePNG(t *testing.T) {
	path, m := filepath.Join(t.TempDir(), "grid.png"), newGray(3, 0, 50, 100)
	grid := imagegrid.Grid{Images: []image.Image{nil, m, m, m, m}}
	if err := grid.SavePNG(path); err != nil {
		t.Fatal(err)
	}
	for expected, invalid := range map[string]imagegrid.Grid{"no images": {}, "Columns=-1": {Images: grid.Images, Columns: -1}} {
		if err := invalid.SavePNG(path); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error %v, expected %q", err, expected)
		}
	}
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := png.Decode(strings.NewReader(string(content)))
	if err != nil || decoded.Bounds() != image.Rect(0, 0, 15, 6) || !reflect.DeepEqual(decoded, grid.Render()) {
		t.Errorf("decoded %v with error %v, expected the 3×2 cells of %v", decoded, err, grid.Render())
	}
}
