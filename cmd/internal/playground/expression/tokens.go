package expression

import (
	"regexp"
	"strings"
	"unicode"
)

// A tokenKind is the index of a group in tokenPattern.
type tokenKind int

const (
	end tokenKind = iota
	numeral
	word
	superscript
	symbol
)

// π is a word by itself, so that 2πx has three factors. Modifier letters (Lm), as in eˣ, are not part of a word.
var tokenPattern = regexp.MustCompile(`((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|([π∞√]|[^\PL\p{Lm}π](?:[^\PL\p{Lm}π]|[\d_])*)|(⁻?[⁰¹²³⁴-⁹]+)|(\*\*|[<>=!]=|\S)`)

var superscriptsToASCII = strings.NewReplacer("⁻", "-", "⁰", "0", "¹", "1", "²", "2", "³", "3", "⁴", "4", "⁵", "5", "⁶", "6", "⁷", "7", "⁸", "8", "⁹", "9")

// normalizeRune maps the typography of pasted text to ASCII. The mapping is one to one, so error positions stay valid.
func normalizeRune(r rune) rune {
	const latinLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	switch {
	case unicode.Is(unicode.Dash, r) && r != '⁻':
		return '-'
	case strings.ContainsRune("·⋅∙•×∗\u2062", r): // U+2062 is the invisible multiplication sign
		return '*'
	case strings.ContainsRune("÷⁄∕", r):
		return '/'
	case r == 'ˆ':
		return '^'
	case r == '𝜋':
		return 'π'
	case unicode.In(r, unicode.White_Space, unicode.Cf): // Cf has the zero-width characters
		return ' '
	case '！' <= r && r <= '～': // full-width ASCII
		return r - '！' + '!'
	case '𝐀' <= r && r <= '𝚣': // italic, bold and other mathematical alphabets
		return rune(latinLetters[int(r-'𝐀')%len(latinLetters)])
	}
	return r
}

// A span is a range of bytes.
type span struct{ from, to int }

type token struct {
	kind tokenKind
	text string
	span
}

// tokenize splits text into tokens, and appends one of kind end.
func tokenize(text string) (tokens []token) {
	for _, match := range tokenPattern.FindAllStringSubmatchIndex(text, -1) {
		kind := numeral
		for match[2*kind] < 0 {
			kind++
		}
		tokens = append(tokens, token{kind, text[match[0]:match[1]], span{match[0], match[1]}})
	}
	return append(tokens, token{span: span{len(text), len(text)}})
}
