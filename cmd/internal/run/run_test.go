package run

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

func Example() {
	dir, err := os.MkdirTemp("", "run")
	if err != nil {
		log.Fatal(err)
	}
	directory, _ := Create(dir, Model)
	_, err = Create(dir, Classifier)
	fmt.Println(strings.ReplaceAll(err.Error(), dir, "DIR"))
	fmt.Println(directory.Close(), os.RemoveAll(dir))
	// Output:
	// DIR is in use by another run
	// <nil> <nil>
}

func TestNumbersFollowTheHighest(t *testing.T) {
	runs := t.TempDir()
	for _, name := range []string{"002", "999", "mine"} {
		if err := os.Mkdir(filepath.Join(runs, name), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	if dir, err := makeNumbered(runs); err != nil || filepath.Base(dir) != "1000" {
		t.Errorf("got %s, %v", dir, err)
	}
}

func TestSheetsStayOfASensibleSize(t *testing.T) {
	for _, c := range []struct {
		height, width, channels, classes int
		eta                              float64
		rows, panels                     int
	}{
		{2, 2, 1, 10, 0.1, 11, 3},
		{2, 2, 1, 10, 0, 10, 1},
		{2, 2, 1, 10, 1, 8, 1},
		{2, 2, 3, 47, 0.1, 48, 3},
		{2, 2, 1, 1000, 0.1, 65, 3},
		{130, 130, 1, 1, 0.1, 2, 3},
	} {
		config := flow.PlainConfig(c.height*c.width*c.channels, c.classes)
		config.Width, config.Depth, config.Embedding, config.Eta = 1, 1, 2, c.eta
		model, err := flow.NewModel(config, 1)
		if err != nil {
			t.Fatal(err)
		}
		info := checkpoint.Info{Height: c.height, Width: c.width, Channels: c.channels}
		for y := range c.classes {
			info.ClassNames = append(info.ClassNames, fmt.Sprint(strings.Repeat("long ", 8), y))
		}
		sheet, err := finalSheet.draw(t.Context(), model, nil, info, 1)
		if err != nil {
			t.Fatalf("%+v: %v", c, err)
		}
		cell := min(max(c.height, 48), maxTileSide) + 2
		if size := sheet.Bounds().Size(); size.Y/cell != c.rows || size.X < 400*c.panels || size.X > 750*c.panels {
			t.Errorf("%+v: the sheet is %v", c, size)
		}
	}
}
