package setting

import (
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// OfModel returns the settings of c.
func OfModel(c *flow.Config) Table {
	var designs []string
	for _, d := range flow.Designs() {
		designs = append(designs, string(d.Name))
	}
	return slices.Concat(OfSpace(&c.Space), OfDistilled(&c.Distilled), OfHyperparameters(c, flow.CommonSettings()), Table{
		{"image", "", imageSize(&c.Image), "", 2},
		{"condition", "", Integer(&c.Condition), "", 2},
		{"condition_normalization", "", asJSON(&c.ConditionNormalization), "", 3},
		{"absent_labels", "", asJSON(&c.AbsentLabels), "", 3},
		{"architecture", "model", Word(&c.Architecture), "the `network`: " + strings.Join(designs, ", "), 1},
		{"embedding", "embedding", Integer(&c.Embedding), "the size `N` of the time embedding and the label embedding; even", 1},
		{"predicts", "predict", Word(&c.Predicts), "the network's `output`: velocity, noise, data or score", 1},
		{"eta", "eta", Number(&c.Eta), "the label dropout probability `P`; classifier-free guidance needs it above 0", 1},
		{"time_mean", "time-mean", Number(&c.Times.Mean), "the mean `X` of logit t in training", 1},
		{"time_deviation", "time-deviation", Number(&c.Times.Deviation), "the standard deviation `X` of logit t, or 0 for uniform t", 1},
		{"time_uniform", "time-uniform", Number(&c.Times.Uniform), "the `fraction` of training's times that are uniform instead", 2},
		{"root", "root", Switch(&c.Root), "use a pseudo-Huber loss, the root of each image's error, which down-weights outliers", 2},
		{"references", "references", Integer(&c.Stable.References), "average each stable target over up to `N` examples; 0 uses one, as plain flow matching does", 4},
		{"stable_until", "stable-until", Number(&c.Stable.Until), "use stable targets before the time `T`", 4},
		{"solver", "", Word(&c.Solver), "", 2},
	})
}

// OfHyperparameters returns a row for each of a design's settings in c. One without help has no flag.
func OfHyperparameters(c *flow.Config, settings []flow.Setting) (table Table) {
	for _, s := range settings {
		row := Setting{Value: hyperparameter(c, s), Since: 1}
		if row.Key, row.Usage = s.Describe(); row.Usage != "" {
			row.Flag = strings.ReplaceAll(row.Key, "_", "-")
		}
		table = append(table, row)
	}
	return table
}

// OfDesigns returns the rows of the designs' own settings in c, which OfModel does not have.
func OfDesigns(c *flow.Config, designs ...flow.Design) (table Table) {
	common := OfHyperparameters(c, flow.CommonSettings())
	for _, design := range designs {
		for _, row := range OfHyperparameters(c, design.Settings) {
			if !slices.ContainsFunc(slices.Concat(common, table), func(s Setting) bool { return s.Key == row.Key }) {
				table = append(table, row)
			}
		}
	}
	return table
}

// OfDistilled returns the settings of a student's range of guidance weights.
func OfDistilled(r *flow.Range) Table {
	return Table{
		{"distilled_least", "least-w", Number(&r.Least), "the minimum guidance `weight` that a student learns (default 1)", 2},
		{"distilled_most", "most-w", Number(&r.Most), "the maximum guidance `weight` that a student learns (default 4)", 2},
	}
}

// OfClassifier returns the settings of c.
func OfClassifier(c *flow.ClassifierConfig) Table {
	return append(OfSpace(&c.Space), OfWidths(&c.Widths), Setting{"absent_labels", "", asJSON(&c.AbsentLabels), "", 3})
}

// OfWidths returns the setting of a classifier's sizes.
func OfWidths(widths *[]int) Setting {
	return Setting{"widths", "widths", integers(widths), "the widths `N,N,...` of a classifier's hidden layers", 1}
}

// OfPlan returns the settings of p.
func OfPlan(p *flow.Plan) Table {
	return Table{
		{"steps", "steps", Integer(&p.Steps), "train for `N` steps", 1},
		{"batch", "batch", Integer(&p.Batch), "the batch size `N`", 1},
		{"rate", "lr", Number(&p.Rate), "the peak learning rate `X`", 1},
		{"muon_scale", "muon-scale", Number(&p.MuonScale), "Muon trains the patches' matrices at `X` times the learning rate, up to 0.01; 0 leaves them to AdamW", 4},
		{"warmup", "warmup", Integer(&p.Warmup), "warm up the learning rate linearly over the first `N` steps", 1},
		{"cooldown", "cooldown", Number(&p.Cooldown), "decay the learning rate to zero over this last `fraction` of the steps (warmup-stable-decay)", 1},
		{"weight_decay", "weight-decay", Number(&p.WeightDecay), "the decoupled weight decay `X`", 1},
		{"max_norm", "clip", Number(&p.MaxNorm), "clip the gradients to the norm `X`; 0 does not clip", 2},
		{"averaging", "averaging", Number(&p.Averaging), "the decay `X` of the weights' EMA, or 0 to keep the last weights", 1},
		{
			"precision", "precision", Precision(&p.Precision, tensor.TrainingPrecision),
			"the `type` that matmuls quantize their operands to: f32, bf16, i16, i8, mixed (i8 backward only), or auto for the fastest on this CPU that trains as well as f32", 1,
		},
		{"seed", "seed", unsigned(&p.Seed), "the seed `S` of the initial weights, the batches and the noise", 1},
	}
}

// OfSpace returns the settings of s.
func OfSpace(s *flow.Space) Table {
	return Table{
		{"dim", "", Integer(&s.Dim), "", 1},
		{"classes", "", Integer(&s.Classes), "", 1},
		{"path", "path", path(&s.Path), "the probability `path`: linear, cosine or vp", 1},
		{"source", "", source(&s.Source), "", 3},
		{"normalization", "", asJSON(&s.Normalization), "", 3},
		{"source_normalization", "", asJSON(&s.SourceNormalization), "", 3},
	}
}

// OfImage returns the settings of the size of the images in a data set.
func OfImage(height, width, channels *int) Table {
	return Table{
		{"image_height", "", Integer(height), "", 1},
		{"image_width", "", Integer(width), "", 1},
		{"image_channels", "", Integer(channels), "", 1},
	}
}
