package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/flow/metrics/judge"
)

// baselineName is the guidance column of the real-data baseline.
const baselineName = "real"

// report returns the inputs, the table of scores, and the warnings.
func (s *sweep) report() string {
	var b strings.Builder
	heldOut := "test images"
	if s.reference.Borrowed {
		heldOut = "held-out training images"
	}
	for _, line := range [][2]string{
		{"Model", fmt.Sprintf("%s, η = %v", s.ModelPath, s.Model.Config().Eta)},
		{"Classifier", s.ClassifierPath},
		{"Weak model", s.WeakPath},
		{"Data", s.dataDescription},
		{"Evaluator", fmt.Sprintf("CNN classifier, version %d, %.2f%% accurate on %d %s", judge.Version, 100*s.reference.Accuracy, s.reference.HeldOut, heldOut)},
		{"Samples", fmt.Sprintf("%d for each row, seed %d; the paper's w is this w minus 1", s.samples, s.seed)},
	} {
		if line[1] != "" {
			fmt.Fprintf(&b, "%-11s %s\n", line[0], line[1])
		}
	}

	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nguidance\tw\tsolver\taccuracy\tinception\tfréchet\tprecision\trecall\tgray\thaze\tnearest\tclose\tNFE\tseconds")
	scores := func(s judge.Scores) string {
		return fmt.Sprintf("%7.2f%%\t%9.2f\t%7.2f\t%9.3f\t%6.3f\t%.2f–%.2f\t%4.2f\t%7.2f\t%5.1f%%",
			100*s.Accuracy, s.Inception, s.Frechet, s.Precision, s.Recall,
			s.Tones.LeastGrey, s.Tones.MostGrey, s.Tones.Haze, s.Copying.Samples, 100*s.Copying.Close)
	}
	fmt.Fprintf(table, "%s\t-\t-\t%s\t-\t%7s\n", baselineName, scores(s.baseline), "-")
	for _, r := range s.results {
		evaluations := fmt.Sprintf("%.5g", r.evaluations)
		if r.classifierEvaluations > 0 {
			evaluations += fmt.Sprintf("+%.5g", r.classifierEvaluations)
		}
		fmt.Fprintf(table, "%s\t%v\t%s\t%s\t%s\t%7.1f\n", r.row.Guidance, weightOf(r.row), r.row.Solver, scores(r.Scores), evaluations, r.seconds)
	}
	_ = table.Flush() // a Builder takes every write

	fmt.Fprintf(&b, "\nThe %s row is the real-data baseline of %d training images. Its nearest and close are those of complete memorization.\n", baselineName, s.baseline.Samples)
	fmt.Fprintf(&b, "Nearest is the median distance to a training image. That of held-out images is %.2f, and 1%% of them are close.\n", s.baseline.Copying.HeldOut)
	fmt.Fprintln(&b, "Gray and haze count pixels of 26–229 and of 3–25 relative to real images: the range over the classes, and the maximum.")
	if s.Teacher != nil {
		fmt.Fprintln(&b, "The cfg rows follow the teacher's ODE, which the student learned, from the same noise as the distilled rows.")
	}
	s.writeErrors(&b)
	for _, note := range append(s.listWarnings(), s.Notes...) {
		fmt.Fprintln(&b, note)
	}
	if len(s.skipped) > 0 {
		fmt.Fprintln(&b, s.skipped)
	}
	return s.redactPaths(b.String())
}

// redactPaths shortens the path of each network to its file name, unless it is relative and inside the
// working directory. A report is for sharing, and other paths reveal user names and directory layouts.
func (in *inputs) redactPaths(text string) string {
	var replacements []string
	for _, path := range []string{in.ModelPath, in.ClassifierPath, in.WeakPath, filepath.Join(filepath.Dir(in.ModelPath), checkpoint.TeacherFile)} {
		if path != "" && !filepath.IsLocal(path) {
			replacements = append(replacements, path, filepath.Base(path))
		}
	}
	return strings.NewReplacer(replacements...).Replace(text)
}

func (s *sweep) writeErrors(w io.Writer) {
	if s.errors == nil {
		return
	}
	images := "test images"
	if s.reference.Borrowed {
		images = "training images, as there is no test split"
	}
	times, errors := "t    ", "error"
	for i, t := range errorTimes {
		times, errors = times+fmt.Sprintf("%8v", t), errors+fmt.Sprintf("%8.4f", s.errors[i])
	}
	fmt.Fprintf(w, "\nMean squared error of the velocity on %d %s:\n%s\n%s\n\n", min(errorImages, s.reference.HeldOut), images, times, errors)
}

// listWarnings names the conditions under which the table would mislead.
func (s *sweep) listWarnings() (warnings []string) {
	if s.baseline.Samples < s.samples {
		warnings = append(warnings, fmt.Sprintf("The baseline has fewer images than the other rows; for a fair comparison, give -n %d.", s.baseline.Samples))
	}
	if min(s.samples, s.reference.HeldOut) <= judge.Features {
		warnings = append(warnings, fmt.Sprintf("With no more images than the evaluation classifier's %d features, the Fréchet distance is mostly sampling error.", judge.Features))
	}
	if s.reference.Borrowed {
		warnings = append(warnings, "The data has no test split, so the model trained on the held-out images: overfitting improves Fréchet, precision, recall and the velocity error.")
	}
	if s.reference.Accuracy < 0.9 {
		warnings = append(warnings, "The evaluation classifier is inaccurate on this data, so compare the samples' accuracy with its own.")
	}
	return warnings
}

// writeCSV writes the table at full precision, with each row's settings spelled out.
func (s *sweep) writeCSV(w io.Writer) error {
	number := func(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }
	record := func(guidance, weight, solver string, s judge.Scores, rest ...string) []string {
		return append([]string{
			guidance, weight, solver, strconv.Itoa(s.Samples), number(s.Accuracy), number(s.Inception), number(s.Frechet),
			number(s.Precision), number(s.Recall), number(s.Copying.Samples), number(s.Copying.HeldOut), number(s.Copying.Close),
		}, append(rest, number(s.Tones.LeastGrey), number(s.Tones.MostGrey), number(s.Tones.Haze))...)
	}
	records := [][]string{
		{
			"guidance", "w", "solver", "samples", "accuracy", "inception", "frechet", "precision", "recall",
			"nearest", "nearest_held_out", "close", "evaluations", "classifier_evaluations", "seconds", "matmul_precision", "settings",
			"grey_least", "grey_most", "haze",
		},
		record(baselineName, "", "", s.baseline, "", "", "", "", ""),
	}
	for _, r := range s.results {
		records = append(records, record(r.row.Guidance, number(weightOf(r.row)), r.row.Solver, r.Scores,
			number(r.evaluations), number(r.classifierEvaluations), number(r.seconds), r.row.Precision.String(), r.row.String()))
	}
	return csv.NewWriter(w).WriteAll(records)
}
