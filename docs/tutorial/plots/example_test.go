package plots_test

import (
	"log"

	"github.com/flowgrad/flowgrad/docs/tutorial/plots"
)

func Example() {
	panel := &plots.Panel{Title: "y = x²", XRange: [2]float64{0, 10}, YRange: [2]float64{0, 100}}
	panel.AddLine(plots.Exact, 11, func(i int) (x, y float64) { return float64(i), float64(i * i) })
	if err := plots.SavePNG("parabola.png", 1, panel); err != nil {
		log.Fatal(err)
	}
}
