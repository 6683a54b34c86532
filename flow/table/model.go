package table

import (
	"fmt"

	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

// A Model generates the rows of one table. Several goroutines may use it at once.
type Model struct {
	learner     learner
	fingerprint string
}

// Save writes the model, with its columns' names, categories and quantiles, as one safetensors file.
func (m *Model) Save(path string) error {
	return checkpoint.SaveModel(path, m.learner, checkpoint.Info{Fingerprint: m.fingerprint})
}

// Load reads a file of [Model.Save].
func Load(path string) (*Model, error) {
	s := new(schema)
	model, info, err := checkpoint.LoadModel(path, newDesign(s))
	switch {
	case err != nil:
		return nil, err
	case len(s.Columns) == 0:
		return nil, fmt.Errorf("%s is a %s model, not a table's", path, model.Config().Architecture)
	}
	return &Model{learner{model, s}, info.Fingerprint}, nil
}

// IsTrainedOn reports whether a table has exactly the names and cells of the training table.
func (m *Model) IsTrainedOn(t *Table) bool { return t.getFingerprint() == m.fingerprint }

// Columns describes the columns, in order.
func (m *Model) Columns() (columns []Column) {
	for _, c := range m.learner.schema.Columns {
		columns = append(columns, c.describe())
	}
	return columns
}

// ReadOptions returns the options that read a file with some or all of the model's columns.
func (m *Model) ReadOptions() ReadOptions { return m.learner.schema.getReadOptions() }
