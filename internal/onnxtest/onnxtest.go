// Package onnxtest runs exported models in ONNX Runtime, in one Python process for a package's tests.
package onnxtest

import (
	"bufio"
	_ "embed" // for runner.py
	"encoding/binary"
	"encoding/json/v2"
	"errors"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/flowgrad/flowgrad/tensor"
)

//go:embed runner.py
var runnerSource string

// Inputs are a model's inputs by name. The runner converts those that are int64.
type Inputs map[string]tensor.Tensor[float32]

type array struct {
	Shape []int  `json:"shape"`
	Data  []byte `json:"data"`
}

type request struct {
	Model  string           `json:"model,omitzero"`
	Inputs map[string]array `json:"inputs,omitzero"`
	Script string           `json:"script,omitzero"`
}

// runner is the Python process. It exits when the test binary does, which closes its stdin.
var runner struct {
	sync.Mutex
	requests  io.Writer
	responses *bufio.Reader
}

func getPython(t *testing.T) string {
	t.Helper()
	python := os.Getenv("FLOWGRAD_TEST_PYTHON")
	if python == "" {
		t.Skip("set FLOWGRAD_TEST_PYTHON to a Python that has onnx and onnxruntime")
	}
	return python
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func send(t *testing.T, r request) ([]array, error) {
	t.Helper()
	runner.Lock()
	defer runner.Unlock()
	if runner.requests == nil {
		command := exec.Command(getPython(t), "-c", runnerSource)
		stdin, stdinErr := command.StdinPipe()
		stdout, stdoutErr := command.StdoutPipe()
		command.Stderr = os.Stderr
		check(t, errors.Join(stdinErr, stdoutErr, command.Start()))
		runner.requests, runner.responses = stdin, bufio.NewReader(stdout)
	}
	line, err := json.Marshal(r)
	check(t, err)
	_, err = runner.requests.Write(append(line, '\n'))
	check(t, err)
	line, err = runner.responses.ReadBytes('\n')
	check(t, err)
	var response struct {
		Outputs []array `json:"outputs"`
		Error   string  `json:"error"`
	}
	if check(t, json.Unmarshal(line, &response)); response.Error != "" {
		return nil, errors.New(response.Error)
	}
	return response.Outputs, nil
}

// A Model is the path of an ONNX file.
type Model string

// Save writes a model to a temporary file named model.onnx.
func Save(t *testing.T, write func(io.Writer) error) Model {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "model.onnx"))
	check(t, err)
	check(t, errors.Join(write(file), file.Close()))
	return Model(file.Name())
}

// Run returns the model's outputs, or the error of ONNX's checker or of the runtime.
// It skips the test unless FLOWGRAD_TEST_PYTHON is set.
func (m Model) Run(t *testing.T, inputs Inputs) (outputs []tensor.Tensor[float32], err error) {
	t.Helper()
	arrays := map[string]array{}
	for name, input := range inputs {
		data, err := binary.Append(nil, binary.LittleEndian, input.Data())
		check(t, err)
		arrays[name] = array{input.Shape(), data}
	}
	results, err := send(t, request{Model: string(m), Inputs: arrays})
	for _, result := range results {
		output := tensor.Zeros[float32](result.Shape...)
		_, err := binary.Decode(result.Data, binary.LittleEndian, output.Data())
		check(t, err)
		outputs = append(outputs, output)
	}
	return outputs, err
}

// ExpectOutputs fails the test unless each element of the outputs is within 1e-4·max(1, |expected|).
func (m Model) ExpectOutputs(t *testing.T, inputs Inputs, expected ...tensor.Tensor[float32]) {
	t.Helper()
	outputs, err := m.Run(t, inputs)
	check(t, err)
	for i, e := range expected {
		if !outputs[i].SameShape(e) {
			t.Fatalf("output %d has shape %v, expected %v", i, outputs[i].Shape(), e.Shape())
		}
		for j, element := range e.Data() {
			actual := outputs[i].Data()[j]
			if actual != element && !(math.Abs(float64(actual-element))/max(1, math.Abs(float64(element))) <= 1e-4) {
				t.Fatalf("element %d of output %d, of shape %v, is %v, expected %v", j, i, e.Shape(), actual, element)
			}
		}
	}
}

// RunScript executes Python code, which must not print.
func RunScript(t *testing.T, script string) {
	t.Helper()
	_, err := send(t, request{Script: script})
	check(t, err)
}
