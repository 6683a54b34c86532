package main

import (
	"io"
	"strings"
	"testing"
)

// In this line, one character does not determine the next, so the model must attend to earlier ones.
func TestGeneratesTheTrainingPhrases(t *testing.T) {
	if testing.Short() {
		t.Skip("trains a transformer")
	}
	const line = "à la mer, à la mine, à la lune. "
	generated, err := trainAndGenerate(io.Discard, strings.Repeat(line, 20), 120, 300)
	for _, phrase := range []string{"à la mer, à", "à la mine, à", "à la lune. à"} {
		if err != nil || !strings.Contains(generated, phrase) {
			t.Errorf("generated %q with error %v, expected it to contain %q", generated, err, phrase)
		}
	}
}

func TestRejectsShortText(t *testing.T) {
	if _, err := trainAndGenerate(io.Discard, "short", 1, 1); err == nil || !strings.Contains(err.Error(), "5 characters") {
		t.Errorf("error %v, expected it to name the length", err)
	}
}
