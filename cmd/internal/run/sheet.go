package run

import (
	"context"
	"fmt"
	"image"
	"slices"

	"github.com/flowgrad/flowgrad/cmd/internal/picture"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

// A sheet has a panel for each guidance weight, all from the same noise, with a row for each class and one for ∅.
type sheet struct {
	weights    []float64
	maxClasses int
}

var (
	finalSheet   = sheet{[]float64{1, 2, 4}, 64}
	previewSheet = sheet{[]float64{2}, 10}
)

const (
	maxTileSide = 128
	panelWidth  = 512 // in pixels, unless maxColumns are narrower
	maxColumns  = 8
	pieceValues = 1 << 17 // drawn at once, so that a sheet takes less memory than a step
)

func (s sheet) draw(ctx context.Context, model, teacher *flow.Model, info checkpoint.Info, seed uint64) (image.Image, error) {
	classes := len(info.ClassNames)
	rows, learned, note := spread(classes, s.maxClasses), model.GuidanceRange(), ""
	switch learned {
	case flow.Range{Least: 1, Most: 1}:
		note = "; η = 0 allows no guidance"
	case flow.Range{}:
		rows, note = slices.Repeat([]int{flow.Null}, maxColumns-1), "; η = 1 learns no class"
	}
	if rows = slices.DeleteFunc(rows, func(y int) bool { return slices.Contains(model.Config().AbsentLabels, y) }); learned.Least == 0 {
		rows = append(rows, flow.Null)
	}
	if classes > s.maxClasses && rows[0] != flow.Null {
		note += fmt.Sprintf("; %d of %d classes", s.maxClasses, classes)
	}

	columns := panelColumns(info)
	var labels []int
	var captions []string
	for _, y := range rows {
		labels, captions = append(labels, slices.Repeat([]int{y}, columns)...), append(captions, picture.Caption(info.ClassNames, y))
	}
	var panels []picture.Panel
	for _, v := range newViews(model, teacher, s.weights) {
		var tiles []image.Image
		for piece := range slices.Chunk(labels, max(pieceValues/model.Space().Dim, 1)) {
			v.sampler.Seed, v.sampler.First = seed, len(tiles)
			samples, err := v.sampler.Sample(ctx, piece)
			if err != nil {
				return nil, err
			}
			tiles = append(tiles, picture.Format(info.Image()).Tiles(samples.X.Data())...)
		}
		panels = append(panels, picture.Panel{
			Title: v.title + note, Tiles: tiles,
			Columns: columns, RowCaptions: captions, MaxSide: maxTileSide,
		})
	}
	return picture.Draw(panels...), nil
}

// A view is what one panel shows.
type view struct {
	title   string
	sampler flow.Sampler
}

// newViews shows a model at each weight, or at the nearest that it has learned.
func newViews(model, teacher *flow.Model, weights []float64) (views []view) {
	if views = newStudentViews(model, teacher); views != nil {
		return views
	}
	for _, w := range weights {
		w = model.GuidanceRange().Clamp(w)
		views = append(views, view{fmt.Sprintf("w = %v", w), flow.Sampler{Field: model, Guidance: model.Guidance(w)}})
	}
	return slices.CompactFunc(views, func(a, b view) bool { return a.title == b.title })
}

// GetShownWeight returns the usual guidance weight, 2, or the nearest that the model has learned.
func GetShownWeight(model *flow.Model) float64 { return model.GuidanceRange().Clamp(2) }

func panelColumns(info checkpoint.Info) int {
	return min(panelWidth/min(max(info.Height, info.Width), maxTileSide), maxColumns)
}

// drawData shows examples from all through the data, by class, as training gets them.
func drawData(data flow.Dataset, info checkpoint.Info) image.Image {
	const leastRows = 8
	example, members := make([]float32, data.Dim()), make([][]int, data.Classes())
	for i := range data.Len() {
		y := data.Example(i, example)
		members[y] = append(members[y], i)
	}
	classes := spread(data.Classes(), finalSheet.maxClasses)
	p := picture.Panel{Title: fmt.Sprintf("Training images of %v", info.Image()), Columns: 2 * panelColumns(info), MaxSide: maxTileSide}
	if len(classes) < data.Classes() {
		p.Title += fmt.Sprintf("; %d of %d classes", len(classes), data.Classes())
	}
	for _, y := range classes {
		shown := spread(len(members[y]), p.Columns*max(leastRows/len(classes), 1))
		for row := range slices.Chunk(shown, p.Columns) {
			tiles := make([]image.Image, p.Columns)
			for column, member := range row {
				data.Example(members[y][member], example)
				tiles[column] = picture.Format(info.Image()).Tiles(example)[0]
			}
			p.Tiles, p.RowCaptions = append(p.Tiles, tiles...), append(p.RowCaptions, picture.Caption(info.ClassNames, y))
		}
	}
	return picture.Draw(p)
}

// spread picks at most limit of the numbers below n, evenly.
func spread(n, limit int) []int {
	picked := make([]int, min(n, limit))
	for i := range picked {
		picked[i] = int(int64(i) * int64(n) / int64(len(picked)))
	}
	return picked
}
