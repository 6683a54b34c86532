package picture

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"
	"strings"
	"testing"
)

func Example() {
	tiles := Format{Height: 28, Width: 28, Channels: 1}.Tiles(make([]float32, 6*28*28))
	fmt.Println(Draw(Panel{Tiles: tiles, Columns: 3}).Bounds().Size())
	// Output: (196,138)
}

func TestDrawPreservesTilePositionsAndColors(t *testing.T) {
	gray := Format{1, 2, 1}.Tiles([]float32{-5, -0.6, 0.6, 5})
	rgb := Format{1, 2, 3}.ByteTiles([]uint8{1, 2, 3, 4, 5, 6})
	panels := []Panel{{Tiles: []image.Image{gray[0], nil, gray[1]}, Columns: 2}, {Tiles: rgb}}
	for _, drawn := range []image.Image{Draw(panels[0]), Draw(panels...)} {
		for at, expected := range map[image.Point]color.RGBA{
			{0, 0}: {0, 0, 0, 255}, {47, 23}: {51, 51, 51, 255}, {23, 26}: {204, 204, 204, 255}, {60, 5}: {255, 255, 255, 255},
			{110, 0}: {1, 2, 3, 255}, {157, 0}: {4, 5, 6, 255},
		} {
			if at = at.Add(image.Pt(margin, margin)); at.In(drawn.Bounds()) && color.RGBAModel.Convert(drawn.At(at.X, at.Y)) != expected {
				t.Errorf("at %v a %T has %v, expected %v", at, drawn, drawn.At(at.X, at.Y), expected)
			}
		}
	}
	if got := Size(panels...); got != image.Pt(182, 74) {
		t.Errorf("the size is %v", got)
	}
	if got := (Panel{Tiles: Format{300, 600, 1}.ByteTiles(make([]uint8, 180000)), MaxSide: 100}).computeTileSize(); got != image.Pt(100, 50) {
		t.Errorf("a big tile is drawn at %v", got)
	}
}

func TestDitheringKeepsTheMeanColor(t *testing.T) {
	for _, expected := range [][3]uint8{{0, 255, 100}, {25, 230, 51}} {
		frame := Format{4, 4, 3}.ByteTiles(slices.Repeat(expected[:], 16))[0]
		var mean [3]float64
		dithered := dither(frame)
		for _, index := range dithered.Pix {
			c := dithered.Palette[index].(color.RGBA)
			mean[0], mean[1], mean[2] = mean[0]+float64(c.R)/16, mean[1]+float64(c.G)/16, mean[2]+float64(c.B)/16
		}
		for i := range mean {
			if math.Abs(mean[i]-float64(expected[i])) > 51.0/16 {
				t.Errorf("%v became %v", expected, mean)
			}
		}
	}
}

func TestLongCaptionStaysInItsBox(t *testing.T) {
	dst, box := image.NewAlpha(image.Rect(0, 0, 300, 60)), image.Rect(100, 20, 160, 20+lineHeight)
	newTextWriter().drawText(dst, box, alignCenter, strings.Repeat("long ∅ ", 100))
	drawnCount := 0
	for i, alpha := range dst.Pix {
		if at := image.Pt(i%300, i/300); alpha > 0 {
			if drawnCount++; !at.In(box) {
				t.Fatalf("pixel %v is drawn outside the box", at)
			}
		}
	}
	if drawnCount < 100 {
		t.Errorf("only %d pixels are drawn", drawnCount)
	}
}

func TestCaption(t *testing.T) {
	names := []string{"e\u0301lan", "кот", "猫"}
	for label, expected := range map[int]string{-1: "∅", 0: names[0], 1: names[1], 2: "#2"} {
		if got := Caption(names, label); got != expected {
			t.Errorf("label %d has caption %q, expected %q", label, got, expected)
		}
	}
}
