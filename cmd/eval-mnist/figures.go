package main

import (
	"fmt"
	"image"
	"slices"

	"github.com/flowgrad/flowgrad/cmd/internal/chart"
	"github.com/flowgrad/flowgrad/cmd/internal/picture"
	"github.com/flowgrad/flowgrad/flow/metrics"
	"github.com/flowgrad/flowgrad/flow/metrics/judge"
)

const (
	maxSearchedSamples = 1000 // samples of a row that are searched for the closest to a training image
	maxShownClasses    = 12
)

// chartTradeoff charts fidelity against diversity.
func (s *sweep) chartTradeoff() chart.Chart {
	return chart.Chart{
		Title: "Fidelity against diversity, marked with w", XLabel: "recall (diversity)", YLabel: "precision (fidelity)",
		Series: s.buildSeries(func(s judge.Scores) (x, y float64) { return s.Recall, s.Precision }),
	}
}

// chartFrechet charts the same trade-off in the metrics that Ho and Salimans use.
func (s *sweep) chartFrechet() chart.Chart {
	return chart.Chart{
		Title: "Fréchet distance against Inception-style score, marked with w", XLabel: "Inception-style score", YLabel: "Fréchet distance", LogY: true,
		Series: s.buildSeries(func(s judge.Scores) (x, y float64) { return s.Inception, s.Frechet }),
	}
}

// buildSeries returns a line through the weights of each guidance method and solver, and the baseline's point.
func (s *sweep) buildSeries(point func(judge.Scores) (x, y float64)) (series []chart.Series) {
	add := func(name, note string, scores judge.Scores) {
		i := slices.IndexFunc(series, func(line chart.Series) bool { return line.Name == name })
		if i < 0 {
			i, series = len(series), append(series, chart.Series{Name: name})
		}
		x, y := point(scores)
		line := &series[i]
		line.X, line.Y, line.Notes = append(line.X, x), append(line.Y, y), append(line.Notes, note)
	}
	for _, r := range s.results {
		add(s.methodOf(r.row), fmt.Sprint(weightOf(r.row)), r.Scores)
	}
	for i := range series {
		if line := &series[i]; len(line.Notes) == 1 { // labels of single points would overlap, so their w goes in the legend
			line.Name, line.Notes = line.Name+", w = "+line.Notes[0], nil
		}
	}
	add("real images", baselineName, s.baseline)
	return series
}

// renderNeighbors renders samples beside their nearest training images.
func (s *sweep) renderNeighbors() image.Image {
	panels := s.buildNeighborPanels(s.first)
	if s.closest.images != s.first.images {
		panels = append(panels, s.buildNeighborPanels(s.closest)...)
	}
	return picture.Draw(panels...)
}

// buildNeighborPanels returns two panels with a row for each class: its first sample, which is not cherry-picked, and the
// one that is most like a copy. Each is captioned with its distance.
func (s *sweep) buildNeighborPanels(e rowSamples) []picture.Panel {
	train := s.data.Train
	matches := metrics.Nearest(e.images, train)
	format := picture.Format{Height: train.Height, Width: train.Width, Channels: train.Channels}
	panel := func(kind string) picture.Panel {
		return picture.Panel{Title: s.nameOf(e.row) + ": " + kind, Columns: 2, ColumnCaptions: []string{"sample", "training"}, MaxSide: 128}
	}
	add := func(p *picture.Panel, i int) {
		dim, match := train.Dim(), matches[i]
		p.Tiles = append(p.Tiles, format.ByteTiles(slices.Concat(e.images.Pixels[i*dim:][:dim], train.Pixels[match.Index*dim:][:dim]))...)
		p.RowCaptions = append(p.RowCaptions, fmt.Sprintf("%.2f", match.Distance))
	}
	first, closest := panel("first"), panel("closest")
	classes := slices.Compact(slices.Sorted(slices.Values(e.images.Labels)))
	for _, class := range classes[:min(len(classes), maxShownClasses)] {
		best := slices.Index(e.images.Labels, class)
		add(&first, best)
		for i, label := range e.images.Labels {
			if label == class && matches[i].Distance < matches[best].Distance {
				best = i
			}
		}
		add(&closest, best)
	}
	return []picture.Panel{first, closest}
}
