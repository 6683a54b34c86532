package flow

import "math"

// DesignFor returns the default design for some data: Patches for images, and otherwise Vector.
func DesignFor(data Dataset) Design {
	if getImageSize(data) == (ImageSize{}) {
		return vectorDesign
	}
	return patchesDesign
}

// ConfigFor returns the config of the default model for some data.
func ConfigFor(data Dataset) Config {
	config, _ := DesignFor(data).For(data)
	return config
}

// For returns the design's default config and training plan for some data, which it reads once.
// The normalization, the network's size and the number of steps all depend on the data.
func (d Design) For(data Dataset) (Config, Plan) {
	config := Config{Dim: data.Dim(), Classes: data.Classes(), Path: Linear, Image: getImageSize(data), Condition: getConditionSize(data)}
	if summary, err := summarizeValues(data); err == nil { // NewTrainer reports invalid data
		config.Bounded = summary.isPixels
		config.Normalization, config.ConditionNormalization = summary.fitNormalization(), summary.conditions.fitNormalization()
	}
	plan := d.setDefaults(&config, data.Len())
	return config, plan
}

// vectorTimes has 7% of its mass beyond t = 0.99, where detail of a hundredth of the data's scale
// is resolved, and covers the whole grid of DPMSolver.
var vectorTimes = Times{Mean: 1.5, Deviation: 2, Uniform: 0.5}

// setDefaults completes a config whose Bounded says whether the data are pixels.
func (d Design) setDefaults(c *Config, rowCount int) (plan Plan) {
	c.Architecture, c.Embedding, c.Predicts, c.Eta, c.Solver = d.Name, 32, Velocity, 0.1, MultistepSolver
	if !c.Bounded {
		c.Times, c.Solver = vectorTimes, ThirdOrderSolver
	}
	switch {
	case d.Defaults != nil:
		plan = d.Defaults(c, rowCount)
	case c.Bounded:
		plan = scaleImagePlan(DefaultPlan(), c.Dim, rowCount)
	default:
		plan = newVectorPlan(rowCount)
	}
	c.Bounded = c.Bounded && d.HasSetting(boundedSetting.Key)
	return plan
}

func (d Design) newPixelConfig(dim, classes int) Config {
	c := Config{Dim: dim, Classes: classes, Path: Linear, Bounded: true}
	d.setDefaults(&c, mnistRowCount)
	return c
}

// newVectorPlan returns a plan whose length grows as the cube root of the number of rows.
func newVectorPlan(rowCount int) Plan {
	steps := 100 * int(math.Round(28*math.Cbrt(float64(rowCount)/1000)))
	plan := newPlan(min(max(steps, 500), 100_000), 256, 2e-3)
	plan.Cooldown = 0.8
	return plan
}

// The defaults for images are tuned on MNIST, and scaled from it.
const (
	mnistRowCount = 60_000
	mnistDim      = 28 * 28
)

// getImageScale returns the factor on the steps, the batch size and the MLP's width for rowCount
// images: the fourth root of their number over MNIST's. An unknown number, 0, counts as MNIST's.
func getImageScale(rowCount int) float64 {
	if rowCount == 0 {
		return 1
	}
	return math.Pow(float64(rowCount)/mnistRowCount, 0.25)
}

// scaleImagePlan adapts a plan for MNIST to fewer or larger images.
func scaleImagePlan(plan Plan, dim, rowCount int) Plan {
	const maxBatchGrowth, minBatch = 8, 16 // a batch holds at most 8 times as many values as for MNIST
	scale := getImageScale(rowCount)
	plan.Steps = scaleDown(plan.Steps, scale, 100)
	plan.Batch = scaleDown(plan.Batch, min(scale, maxBatchGrowth*mnistDim/float64(dim)), minBatch)
	return plan
}

// scaleDown returns n·scale, rounded to a positive multiple of unit, and at most n.
func scaleDown(n int, scale float64, unit int) int {
	if scale >= 1 {
		return n
	}
	return min(max(int(math.Round(scale*float64(n)/float64(unit))), 1)*unit, n)
}
