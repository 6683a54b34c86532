package imagefile

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/tensor/npy"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func encodePNG(source image.Image) []byte {
	var file bytes.Buffer
	check(png.Encode(&file, source))
	return file.Bytes()
}

// decode returns a source at its own size.
func decode(content []byte) ([]uint8, error) {
	f, err := Parse(content)
	if err != nil {
		return nil, err
	}
	return decodeRGB(f, f.Size())
}

// decodeRGB returns three channels even for a gray image.
func decodeRGB(f *File, size image.Point) (rgb []uint8, err error) {
	pixels, _, err := f.Decode(size, new(BitDepth))
	if len(pixels) != size.X*size.Y {
		return pixels, err
	}
	for _, p := range pixels {
		rgb = append(rgb, p, p, p)
	}
	return rgb, err
}

func Example() {
	strip := &image.Gray{Pix: []uint8{0, 90, 255}, Stride: 3, Rect: image.Rect(0, 0, 3, 1)}
	file := must(Parse(encodePNG(strip)))
	pixels, _, err := file.Decode(image.Pt(1, 1), new(BitDepth))
	fmt.Printf("%v %d %v\n", file.Size(), pixels, err)
	// Output: (3,1) [90] <nil>
}

// readFixtures returns image files, and the RGB pixels that Pillow decodes from them, by name.
func readFixtures() (content map[string][]byte, rgb map[string]npy.Array) {
	content, rgb = map[string][]byte{}, map[string]npy.Array{}
	for _, path := range []string{"testdata/pillow.npz", "testdata/variants.npz"} {
		archive := must(npy.OpenArchive(path))
		for _, entry := range archive.Names() {
			if name, ok := strings.CutSuffix(entry, ".rgb"); ok {
				content[name], rgb[name] = must(archive.Read(name)).Data, must(archive.Read(entry))
			}
		}
		check(archive.Close())
	}
	return content, rgb
}

func expectNear(t *testing.T, actual, expected []uint8, tolerance int) {
	t.Helper()
	if len(actual) != len(expected) {
		t.Fatalf("%d values, expected %d", len(actual), len(expected))
	}
	for i, p := range expected {
		if int(max(actual[i], p)-min(actual[i], p)) > tolerance {
			t.Fatalf("value %d is %d, expected %d", i, actual[i], p)
		}
	}
}

func TestImagesLookAsInPillow(t *testing.T) {
	content, rgb := readFixtures()
	if len(content) != 73 {
		t.Fatalf("%d images", len(content))
	}
	for name, expected := range rgb {
		t.Run(name, func(t *testing.T) {
			if size := must(Parse(content[name])).Size(); size != image.Pt(expected.Shape[1], expected.Shape[0]) {
				t.Fatalf("actual %v for shape %v", size, expected.Shape)
			}
			tolerance := 1 // the rounding of transparency
			if strings.HasSuffix(name, ".jpeg") || strings.HasPrefix(name, "lossy") {
				tolerance = 4 // decoders round differently
			}
			expectNear(t, must(decode(content[name])), expected.Data, tolerance)
		})
	}
}

func TestTruncatedFilesAreRejected(t *testing.T) {
	content, _ := readFixtures()
	for name, file := range content {
		if _, err := decode(file[:len(file)/3]); err == nil {
			t.Errorf("a third of %s was accepted", name)
		}
	}
}

func TestTheCropFollowsTheOrientation(t *testing.T) {
	content, rgb := readFixtures()
	top := 3 * 10 * 5 // upright, the source is 10 wide and 14 high
	actual := must(decodeRGB(must(Parse(content["orientation-6.jpeg"])), image.Pt(10, 4)))
	expectNear(t, actual, rgb["orientation-6.jpeg"].Data[top:][:3*10*4], 3)
}

func TestResizeKeepsTheCenterAndDoesNotAlias(t *testing.T) {
	for _, side := range []int{21, 64, 403} {
		// Between red margins, the upper half is white and the lower one has black lines a pixel apart.
		source := image.NewRGBA(image.Rect(0, 0, 3*side, side))
		for y := range side {
			for x := range 3 * side {
				switch {
				case x/side != 1:
					source.Set(x, y, color.RGBA{R: 255, A: 255})
				case y < side/2 || x%2 == 0:
					source.Set(x, y, color.White)
				default:
					source.Set(x, y, color.Black)
				}
			}
		}
		gray := Resize(source, image.Pt(6, 6))
		expectNear(t, gray[:6], bytes.Repeat([]uint8{255}, 6), 0)
		expectNear(t, gray[6*5:], bytes.Repeat([]uint8{128}, 6), 16)
	}
}

func TestSixteenBitColor(t *testing.T) {
	for value, expected := range map[color.Color][]uint8{
		color.RGBA64{R: 10 * 257, G: 128 * 257, B: 0xffff, A: 0xffff}: {10, 128, 255},
		color.RGBA64{R: 10 * 257, G: 20 * 257, A: 0xffff}:             {10, 20, 0},
		color.RGBA64{R: 4095, G: 160, A: 0xffff}:                      {255, 10, 0},
		color.RGBA64{R: 200, G: 9, A: 0xffff}:                         {200, 9, 0},
		color.NRGBA64{A: 0x8000}:                                      {127, 127, 127},
	} {
		source := image.NewNRGBA64(image.Rect(0, 0, 1, 1))
		source.Set(0, 0, value)
		if actual := must(decode(encodePNG(source))); !slices.Equal(actual, expected) {
			t.Errorf("%v: decoded %v, expected %v", value, actual, expected)
		}
	}
}

func TestUnsupportedFormatsAreNamed(t *testing.T) {
	archive := must(npy.OpenArchive("testdata/variants.npz"))
	defer func() { check(archive.Close()) }()
	for name, expected := range map[string]string{
		"planar.tiff": "planar TIFF is not supported", "big.tiff": "BigTIFF is not supported", "gray-alpha.tiff": "gray with alpha",
		"lsb.tiff": "reversed bit order", "packed-12.tiff": "BitsPerSample of 12", "animated.webp": "animated WebP is not supported",
		"extra-channel.tiff": "extra channels",
	} {
		if _, err := decode(must(archive.Read(name)).Data); !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("%s: the error is %v, expected %q", name, err, expected)
		}
	}
}

func TestASmallFirstFrameLiesOnItsCanvas(t *testing.T) {
	var file bytes.Buffer
	frame := image.NewPaletted(image.Rect(1, 0, 2, 1), color.Palette{color.Black})
	check(gif.EncodeAll(&file, &gif.GIF{Image: []*image.Paletted{frame}, Delay: []int{0}, Config: image.Config{Width: 2, Height: 1}}))
	expectNear(t, must(decode(file.Bytes())), []uint8{255, 255, 255, 0, 0, 0}, 0)
}

// A blank source packs best, so it comes nearest to the check of a header against the file's size.
func TestBlankImagesAreNotTakenAsTruncated(t *testing.T) {
	bounds := image.Rect(0, 0, 1024, 1024)
	var photo bytes.Buffer
	check(jpeg.Encode(&photo, image.NewGray(bounds), nil))
	for _, file := range [][]byte{photo.Bytes(), encodePNG(image.NewPaletted(bounds, color.Palette{color.Black}))} {
		if _, err := Parse(file); err != nil {
			t.Error(err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	content, _ := readFixtures()
	for _, name := range []string{"palette-alpha.png", "16-bit.png", "orientation-6.jpeg", "restarts-2-3.jpeg", "lossy.webp", "P.bmp", "P.gif", "RGBA.tiff"} {
		f.Add(content[name])
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := Parse(content)
		if err != nil || file.Size().X*file.Size().Y > 1<<20 {
			return
		}
		if rgb, err := decodeRGB(file, image.Pt(3, 2)); err == nil && len(rgb) != 3*3*2 {
			t.Errorf("%d values", len(rgb))
		}
	})
}
