package flow

import (
	"cmp"

	"github.com/flowgrad/flowgrad/autograd"
)

// Prepare returns an error unless the model can learn the data. An untrained model takes from them
// any normalization that its config lacks, and initializes its network. NewTrainer calls it.
func (m *Model) Prepare(data Dataset) error {
	c := *m.config
	if err := cmp.Or(m.objective.validateTraining(), validateDataset(data, c.Space), c.validateLayout(data)); err != nil {
		return err
	}
	summary, err := summarizeValues(data)
	if err != nil {
		return err
	}
	if m.design.clampsEstimate(c) {
		if !c.Normalization.isIdentity() {
			return settingErrorf("Config.Bounded", "is set, but the data are normalized to unit variance; clear it")
		}
		if err := summary.points.validateBounded(); err != nil {
			return err
		}
		summary.isPixels = true
	}
	isUntrained := m.initial.isCurrent()
	if err := cmp.Or(c.adapt(data, summary, isUntrained), summary.conditions.adapt(&c.ConditionNormalization, isUntrained)); err != nil {
		return err
	}
	c.AbsentLabels = updateAbsentLabels(c.AbsentLabels, data, c.Classes, isUntrained)
	*m.config = c
	if network, ok := m.network.(DataInitializer); ok {
		network.Prepare(data)
	}
	return nil
}

// Prepare returns an error unless the classifier can learn the data. An untrained one takes from them
// any normalization that its config lacks. NewTrainer calls it.
func (c *Classifier) Prepare(data Dataset) error {
	config, isUntrained := c.config, c.initial.isCurrent()
	if err := validateDataset(data, config.Space); err != nil {
		return err
	}
	summary, err := summarizeValues(data)
	if err == nil {
		err = config.adapt(data, summary, isUntrained)
	}
	if err == nil {
		config.AbsentLabels = updateAbsentLabels(config.AbsentLabels, data, config.Classes, isUntrained)
		c.config = config
	}
	return err
}

func (c Config) validateLayout(data Dataset) error {
	if size := getConditionSize(data); size != c.Condition {
		return settingErrorf("Config.Condition", "is %d, but the data's conditions are vectors of %d values; labels count as 0", c.Condition, size)
	}
	if size := getImageSize(data); size != c.Image && size != (ImageSize{}) && c.Image != (ImageSize{}) {
		return settingErrorf("Config.Image", "is %v, but the data are images of %v", c.Image, size)
	}
	return nil
}

// adapt fits the normalizations that an untrained network's space lacks, and checks the others against the data.
func (s *Space) adapt(data Dataset, summary dataSummary, isUntrained bool) error {
	if summary.isPixels && s.Normalization == nil {
		s.Normalization = new(Normalization)
	}
	if err := summary.points.adapt(&s.Normalization, isUntrained); err != nil || s.Source == nil {
		return err
	}
	source, err := s.Source.summarize(s.Dim, cmp.Or(getImageSize(data).Channels, s.Dim))
	if err != nil {
		return err
	}
	return source.adapt(&s.SourceNormalization, isUntrained)
}

// adapt fits a nil normalization, unless the weights have been trained without one. It rejects data
// that an existing one does not cover.
func (s columnSummary) adapt(normalization **Normalization, isUntrained bool) error {
	n := *normalization
	if n == nil && isUntrained {
		*normalization = s.fitNormalization()
	}
	if n == nil || len(n.Columns) == 0 || len(s.extremes)%len(n.Columns) != 0 {
		return nil
	}
	return s.validateExtremes(outsideRange+"; train a new model for these data", n.covers)
}

const outsideRange = "that is outside the range of the data that the model was normalized for"

// updateAbsentLabels returns the classes that neither earlier training nor the data have an example of.
func updateAbsentLabels(absent []int, data Dataset, classes int, isUntrained bool) []int {
	if isUntrained {
		absent = make([]int, classes)
		for y := range absent {
			absent[y] = y
		}
	}
	return findAbsentLabels(data, absent)
}

// An initialWeight records the first value of a parameter, and so tells whether a network has since been trained or loaded.
type initialWeight struct {
	param *autograd.Param[float32] `nn:"-"`
	sum   float32
}

func recordInitialWeight(param *autograd.Param[float32]) initialWeight {
	return initialWeight{param, param.Value().Sum().Item()}
}

func (w initialWeight) isCurrent() bool { return w.param.Value().Sum().Item() == w.sum }
