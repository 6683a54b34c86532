// Charmodel trains a small transformer to predict the next character of a text file, and then generates text.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

const (
	contextLength, batchSize     = 64, 16
	width, headCount, blockCount = 96, 3, 3
	topK                         = 8 // the number of most probable characters that sampling chooses from
)

type model struct {
	character, position *nn.Embedding[float32]
	body                nn.Sequential[float32]
}

func newModel(rng *tensor.RNG, vocabularySize int) model {
	m := model{character: nn.NewEmbedding[float32](rng, vocabularySize, width), position: nn.NewEmbedding[float32](rng, contextLength, width)}
	for range blockCount {
		m.body = append(m.body,
			nn.Residual[float32]{nn.NewRMSNorm[float32](width), nn.NewMultiheadAttention[float32](rng, width, headCount, true)},
			nn.Residual[float32]{nn.NewRMSNorm[float32](width), nn.NewLinear[float32](rng, width, 4*width), nn.GELU[float32](), nn.NewLinear[float32](rng, 4*width, width)},
		)
	}
	m.body = append(m.body, nn.NewRMSNorm[float32](width), nn.NewLinear[float32](rng, width, vocabularySize))
	return m
}

// computeLogits predicts the next token at each position of some concatenated sequences of one length.
func (m model) computeLogits(tape *autograd.Tape[float32], sequences []int, length int) autograd.Var[float32] {
	x := m.character.Lookup(tape, sequences).Reshape(-1, length, width)
	return m.body.Forward(x.Add(tape.Param(m.position.Weight).Slice(0, 0, length)))
}

func (m model) train(progress io.Writer, rng *tensor.RNG, text []int, steps int) {
	adam, schedule := optim.NewAdamW(nn.ParamsOf[float32](m), 0), optim.Cosine(5e-3, 0, steps).WithWarmup(steps/20)
	tape := autograd.NewTape[float32]()
	tape.SetPrecision(tensor.TrainingPrecision())
	for step := range steps {
		var sequences, next []int
		for range batchSize {
			start := rng.IntN(len(text) - contextLength)
			sequences, next = append(sequences, text[start:][:contextLength]...), append(next, text[start+1:][:contextLength]...)
		}
		tape.Reset()
		adam.Rate = schedule(step)
		loss := optim.TrainBatch(adam, tape, batchSize, func() autograd.Var[float32] {
			return nn.CrossEntropy(m.computeLogits(tape, sequences, contextLength), next)
		})
		if (step+1)%200 == 0 {
			fmt.Fprintf(progress, "step %4d  loss %.3f\n", step+1, loss)
		}
	}
}

// generateTokens appends length tokens to text, by top-k sampling.
func (m model) generateTokens(rng *tensor.RNG, text []int, length int) []int {
	tape := autograd.NewInferenceTape[float32]()
	for range length {
		tape.Reset()
		window := text[max(len(text)-contextLength, 0):]
		logits := m.computeLogits(tape, window, len(window)).View().Slice(1, -1, len(window))
		topLogits, tokens := logits.TopK(-1, min(topK, logits.Dim(-1)))
		text = append(text, tokens[tensor.Categorical(rng, topLogits)[0]])
	}
	return text
}

// trainAndGenerate trains on source, and returns its first character followed by length generated ones.
func trainAndGenerate(progress io.Writer, source string, steps, length int) (string, error) {
	runes := []rune(source)
	if len(runes) <= contextLength {
		return "", fmt.Errorf("the text has %d characters, but needs more than %d", len(runes), contextLength)
	}
	if steps < 1 || length < 0 {
		return "", errors.New("-steps must be at least 1, and -length at least 0")
	}
	vocabulary, text := slices.Compact(slices.Sorted(slices.Values(runes))), make([]int, len(runes))
	for i, r := range runes {
		text[i], _ = slices.BinarySearch(vocabulary, r)
	}
	rng := tensor.NewRNG(1)
	m := newModel(rng, len(vocabulary))
	m.train(progress, rng, text, steps)
	var generated []rune
	for _, i := range m.generateTokens(rng, []int{text[0]}, length) {
		generated = append(generated, vocabulary[i])
	}
	return string(generated), nil
}

func main() {
	log.SetFlags(0)
	steps, length := flag.Int("steps", 2000, "train for `N` steps"), flag.Int("length", 600, "generate `N` characters")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: charmodel [-steps N] [-length N] FILE")
	}
	source, err := os.ReadFile(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	generated, err := trainAndGenerate(os.Stderr, string(source), *steps, *length)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(generated)
}
