package picture

import (
	"image"
	"image/draw"
	"strconv"
	"strings"
	"sync"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
	"golang.org/x/text/unicode/norm"
)

const (
	fontSize   = 15
	capHeight  = 11
	lineHeight = 22
)

var typeface = sync.OnceValue(func() *opentype.Font {
	parsed, err := opentype.Parse(liberationsansregular.TTF)
	if err != nil {
		panic(err) // the font is part of the program
	}
	return parsed
})

// A textWriter draws captions. It is not safe for concurrent use.
type textWriter struct{ face font.Face }

func newTextWriter() textWriter {
	face, err := opentype.NewFace(typeface(), &opentype.FaceOptions{Size: fontSize, DPI: 72, Hinting: font.HintingFull})
	if err != nil {
		panic(err)
	}
	return textWriter{face}
}

// Caption returns a class's name, or ∅ for a negative label. The font has Latin, Greek and Cyrillic;
// a name in another script gives # and the label.
func Caption(classNames []string, label int) string {
	if label < 0 {
		return "∅"
	}
	for _, r := range normalizeText(classNames[label]) {
		if glyph, err := typeface().GlyphIndex(nil, r); err != nil || glyph == 0 {
			return "#" + strconv.Itoa(label)
		}
	}
	return classNames[label]
}

// normalizeText composes the accents that macOS decomposes in directory names (NFC), and replaces ∅ by the font's slashed O.
func normalizeText(text string) string { return strings.ReplaceAll(norm.NFC.String(text), "∅", "Ø") }

func (w textWriter) measureWidth(text string) int {
	return font.MeasureString(w.face, normalizeText(text)).Ceil()
}

// The horizontal alignments, as the text's offset in halves of its box's unused width.
const (
	alignLeft = iota
	alignCenter
	alignRight
)

// drawText draws one line in a box. A text that is too long is truncated in the middle, as names often differ only at one end.
func (w textWriter) drawText(dst draw.Image, box image.Rectangle, align int, text string) {
	runes := []rune(text)
	for keep := min(len(runes)-1, box.Dx()); keep >= 0 && w.measureWidth(text) > box.Dx(); keep-- {
		text = string(runes[:(keep+1)/2]) + "…" + string(runes[len(runes)-keep/2:])
	}
	dot := fixed.P(box.Min.X+(box.Dx()-w.measureWidth(text))*align/2, box.Min.Y+(box.Dy()+capHeight)/2)
	(&font.Drawer{Dst: dst, Src: image.Black, Face: w.face, Dot: dot}).DrawString(normalizeText(text))
}
