package playground

import (
	"bytes"
	"fmt"

	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

const weakFile = "weak.safetensors"

// withSiteAdvice returns n with advice for a visitor of the static site, who has no command line.
func (n Networks) withSiteAdvice() Networks {
	n.NoClassifier, n.NoWeak = "this site was exported without one", "this site was exported without one"
	return n
}

// ReadDigits returns the networks in a static site's model files, which are keyed by file name.
func ReadDigits(files map[string][]byte) (*Digits, error) {
	d := &Digits{Networks: Networks{}.withSiteAdvice()}
	for name, content := range files {
		var err error
		switch reader := bytes.NewReader(content); name {
		case checkpoint.ModelFile:
			d.Field, d.Info, err = checkpoint.ReadModel(reader)
		case checkpoint.TeacherFile:
			d.Teacher, _, err = checkpoint.ReadModel(reader)
		case weakFile:
			d.Weak, _, err = checkpoint.ReadModel(reader)
		case checkpoint.ClassifierFile:
			d.Classifier, _, err = checkpoint.ReadClassifier(reader)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if d.Field == nil {
		return nil, fmt.Errorf("the site has no %s", checkpoint.ModelFile)
	}
	return d, nil
}
