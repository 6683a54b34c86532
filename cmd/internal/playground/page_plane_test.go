package playground

import (
	"slices"
	"strings"
	"testing"
)

// twoPoints is a drawing with one point in each of two classes.
const twoPoints = "plane?data=drawing&drawing=0b4b41gogo&w=1"

func testPlane(t *testing.T, open opener) {
	p := open(nil, "plane")
	p.waitForText("#plane-cost", "50 evaluations")
	p.waitForText("#time-value", "t = 1.00") // with reduced motion, nothing plays automatically
	p.waitForText("#plane-centres", "samples are centered 1.")
	p.waitInViewport("#plane-canvas")
	guided := p.waitForImage("#plane-canvas")
	p.setValue("#w", "1")
	p.waitForText("#plane-cost", "25 evaluations")
	if p.waitForImage("#plane-canvas") == guided {
		t.Error("the image did not change with w")
	}
	p.setValue("#seed", "-1")
	p.waitForText("#view-error", "The seed must be an integer")
	p.waitForText("#plane-picture.failed", "")
	p.setValue("#seed", "2")
	p.waitForText("#plane-picture[aria-busy=false]:not(.failed)", "")
	p.switchToPhone()
}

func testPlaneWeightRange(t *testing.T, open opener) {
	p := open(nil, "plane?data=moons&eta=0&w=5")
	p.waitForText("#w-limits", "only 1")
	canvas := p.getBounds("#plane-canvas")
	p.click("#train")
	p.waitForText("#view-error", "w must be 1, because the model has η = 0")
	getStates := p.recordValues(`[` + query("#view-error") + `.textContent, getComputedStyle(` + query("#plane-picture") + `).opacity]`)
	p.waitUntil(query("#loss-plot polyline") + ".points.length >= 3")
	p.click("#train")
	if states := getStates(); len(states) != 1 || !strings.HasSuffix(states[0], ",0.35") {
		t.Errorf("the message and the opacity were %q, expected one message and a dimmed image", states)
	}
	if bounds := p.getBounds("#plane-canvas"); bounds != canvas {
		t.Errorf("the message moved the canvas from %v to %v", canvas, bounds)
	}
	p.waitForText("#loss-plot", "05001000150020002500steploss")
	p.waitUntil(`document.querySelectorAll("#loss-plot .loss-tick").length >= 2`)
	p.setValue("#guidance", "autoguidance") // which needs no unconditional field
	p.waitForText("#plane-picture:not(.failed)", "50 evaluations")
}

// getPoints returns the drawing in the page's state.
func (p tab) getPoints() []point {
	p.t.Helper()
	return evaluate[[]point](p, `Promise.all(["state.js", "points.js"].map(name => import(new URL(name, location.href))))
		.then(([{state}, {decode}]) => decode(state.drawing))`)
}

func testDrawingAndUndo(t *testing.T, open opener) {
	p := open(nil, "plane?data=drawing&w=1&steps=4")
	p.waitForText("#train-status", "Draw some points")
	p.pressKeys("#undo", "Tab", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowUp", "ArrowUp", "Space")
	p.waitForText("#keyboard-help", "Space")
	if points := p.getPoints(); len(points) != 1 || points[0] != (point{0.6, 0.4, 0}) {
		t.Errorf("the keyboard placed %v, expected one point at (0.6, 0.4)", points)
	}
	p.call("page.keyboard.down", "Space")
	p.call("page.keyboard.press", "ArrowLeft")
	p.call("page.keyboard.up", "Space")
	p.waitForText("#train-status", "5 points")
	p.click(`#pens [value="2"]`)
	p.drag("#plane-canvas", [2]float64{0.3, 0.7}, [2]float64{0.7, 0.7})
	p.waitForText("#arrows", "bluegreen")
	p.run("history.back()")
	p.waitForText("#train-status", "5 points")

	p.run(`location.hash = "` + twoPoints + `&steps=4&trained=50"`)
	p.waitForText("#train-status", "Step 50 of")
	trained := p.waitForImage("#plane-canvas")
	for name, edit := range map[string]func(){
		"a click":       func() { p.click("#plane-canvas") },
		"a change of η": func() { p.pressKeys("#eta", "ArrowRight", "ArrowRight") },
		"Clear":         func() { p.click("#clear") },
	} {
		edit()
		p.waitForText("#undo-notice", "discarded the model")
		p.waitInViewport("#undo")
		p.click("#undo")
		p.waitForText("#train-status", "Step 50 of")
		if p.waitForImage("#plane-canvas") != trained {
			t.Errorf("Undo after %s did not restore the model", name)
		}
	}
}

func testPointLimit(t *testing.T, open opener) {
	p := open(nil, "plane?data=drawing")
	for class, center := range [][2]float64{{0.25, 0.3}, {0.75, 0.3}, {0.5, 0.75}} {
		p.click(`#pens [value="` + "012"[class:class+1] + `"]`)
		var zigzag [][2]float64 // of about 400 points
		for i := range 13 {
			zigzag = append(zigzag, [2]float64{center[0] + 0.3*(float64(i%2)-0.5), center[1] + 0.02*float64(i-6)})
		}
		p.drag("#plane-canvas", zigzag...)
	}
	p.waitForText("#train-status", "600 points, the limit")
	var counts [maxClasses]int
	for _, point := range p.getPoints() {
		counts[int(point[2])]++
	}
	if slices.Min(counts[:]) < 150 {
		t.Errorf("the three clouds have %v points, expected about 200 each", counts)
	}
}

// swipe moves each finger by (dx, dy) px, from fractions of the canvas. A second finger moves the opposite way.
func (p tab) swipe(dx, dy float64, fingers ...[2]float64) {
	p.t.Helper()
	bounds := p.getBounds("#plane-canvas")
	for step, eventType := range []string{"touchStart", "touchMove", "touchMove", "touchMove", "touchMove"} {
		var touchPoints []map[string]float64
		for id, finger := range fingers {
			x, y := bounds.getPoint(finger[0], finger[1])
			fraction := float64(step*(1-2*id)) / 4
			touchPoints = append(touchPoints, map[string]float64{"id": float64(id), "x": x + fraction*dx, "y": y + fraction*dy})
		}
		p.call("cdp.send", "Input.dispatchTouchEvent", map[string]any{"type": eventType, "touchPoints": touchPoints})
	}
	p.call("cdp.send", "Input.dispatchTouchEvent", map[string]any{"type": "touchEnd", "touchPoints": []int{}})
}

func testTouch(t *testing.T, open opener) {
	p := open(nil, twoPoints+"&steps=4&trained=50")
	p.switchToPhone()
	p.call("cdp.send", "Emulation.setTouchEmulationEnabled", map[string]any{"enabled": true, "maxTouchPoints": 2})
	defer p.call("cdp.send", "Emulation.setTouchEmulationEnabled", map[string]bool{"enabled": false})
	p.waitForText("#train-status", "Step 50 of")

	top := p.scrollTo("#plane-canvas").Y
	p.swipe(0, -100, [2]float64{0.5, 0.6})
	p.poll("a swipe to scroll", func() bool { return p.getBounds("#plane-canvas").Y < top-50 })
	p.waitForText("#train-status", "Step 50 of")

	p.waitForText("#touch-toggle", "Touch draws")
	p.pressKeys("#touch-draws", "Space")
	p.scrollTo("#plane-canvas")
	p.swipe(100, 0, [2]float64{0.3, 0.5})
	p.waitForText("#undo-notice", "discarded the model")
	p.waitInViewport("#undo")
	p.click("#undo")
	p.waitForText("#train-status", "Step 50 of")

	p.swipe(40, 0, [2]float64{0.3, 0.5}, [2]float64{0.7, 0.5})
	if points := p.getPoints(); len(points) != 2 {
		t.Errorf("a pinch left %d points, expected the original 2", len(points))
	}
	p.waitForText("#train-status", "Step 50 of")
}

func testStopAndContinue(t *testing.T, b browser) {
	server := newProxy(t, nil)
	p := b.open(t, server, twoPoints)
	server.blockedText.Store(new(`"steps":200`)) // so that the test decides when to stop
	p.click("#train")
	p.waitForBlocked(server, 3)
	p.waitForText("#train-status", "Step 150 of")
	p.click("#train")
	p.waitForText("#train", "Continue")
	server.blockedText.Store(nil)
	p.reload("trained=200")
	p.waitForText("#train-status", "Step 200 of")
	unguided := p.waitForImage("#plane-canvas")
	p.setValue("#w", "4")
	p.waitForText("#plane-cost", "50 evaluations")
	guided := p.waitForImage("#plane-canvas")
	if guided == unguided {
		t.Error("w has no effect on the trained model")
	}
	server.restart(t, nil)
	if p.reload("w=4"); p.waitForImage("#plane-canvas") != guided {
		t.Error("a new server trained a different model from the same URL")
	}
}

func testLeavingStopsTraining(t *testing.T, b browser) {
	server := newProxy(t, nil)
	server.blockedText.Store(new(`"steps":100`))
	p := b.open(t, server, twoPoints)
	p.click("#train")
	p.waitForBlocked(server, 3)
	p.click("[data-to=autodiff]")
	p.waitForBlocked(server, 0)
	server.blockedText.Store(nil)
	p.click("[data-to=plane]")
	p.waitForText("#train", "Continue")
	p.waitForText("#plane-picture:not(.failed)", "25 evaluations")
}

func testAnimationInDarkMode(t *testing.T, b browser) {
	p := b.open(t, newProxy(t, nil), "autodiff")
	p.call("page.emulateMediaFeatures", []map[string]string{
		{"name": "prefers-color-scheme", "value": "dark"}, {"name": "prefers-reduced-motion", "value": "no-preference"},
	})
	defer p.call("page.emulateMediaFeatures")
	// The fake clock advances by a tenth of the animation in each frame, however slow the machine is.
	// Each frame also records the canvas's content and the button's height.
	p.run(`const requestFrame = requestAnimationFrame, thumbnail = new OffscreenCanvas(40, 40).getContext("2d", {willReadFrequently: true});
		let now = 0;
		window.images = new Set();
		window.heights = new Set();
		requestAnimationFrame = callback => requestFrame(() => {
			thumbnail.reset();
			thumbnail.drawImage(` + query("#plane-canvas") + `, 0, 0, 40, 40);
			images.add(thumbnail.getImageData(0, 0, 40, 40).data.join());
			heights.add(` + query("#play") + `.offsetHeight);
			callback(now += 300);
		})`)
	for _, trigger := range []string{"[data-to=plane]", "#play"} {
		p.click(trigger)
		p.waitForText("#plane-cost", "50 evaluations")
		p.waitForText("#time-value", "t = 1.00")
		p.waitForText("#play", "Play")
		if count := evaluate[int](p, "images.size"); count < 8 {
			t.Errorf("after a click on %s, ten frames had only %d distinct images", trigger, count)
		}
		p.run("images.clear()")
	}
	if count := evaluate[int](p, "heights.add("+query("#play")+".offsetHeight).size"); count != 1 {
		t.Error("Pause and Play have different heights")
	}

	// A corner holds only arrows, whose green channel must contrast with the dark background.
	p.waitForImage("#plane-canvas")
	corner := evaluate[[]float64](p, "[..."+query("#plane-canvas")+`.getContext("2d").getImageData(0, 0, 70, 70).data]`)
	maxGreen := 0.0
	for pixel := range slices.Chunk(corner, 4) {
		maxGreen = max(maxGreen, pixel[1]*pixel[3]/255)
	}
	if maxGreen < 120 {
		t.Errorf("the arrows' green channel is at most %.0f, expected at least 120", maxGreen)
	}
}
