package playground

import (
	"fmt"
	"strings"
	"testing"
)

func testStudentWeightRange(t *testing.T, open opener) {
	p := open(newStudentDigits(t), "digits")
	p.waitForText("#guided", "Student, w = 3.5")
	p.waitUntil(`/^Teacher against student: 12.5× the evaluations(, in about (\d+|[12]\.5|0\.0*\d)× the time)?\.$/.test(` + query("#comparison") + ".textContent)")
	p.waitForText("#w-limits", "3.5 to 6")
	slider, bar, grid := p.getBounds("#w"), p.getBounds("#w-range.restricted"), p.getBounds("#guided canvas")
	if from, to := (bar.X-slider.X)/slider.Width, (bar.X+bar.Width-slider.X)/slider.Width; from < 0.3 || from > 0.35 || to < 0.6 || to > 0.65 {
		t.Errorf("the bar spans %.2f to %.2f of the slider, expected about 0.35 to 0.6", from, to)
	}

	p.setValue("#w", "6.5")
	p.waitForText("#view-error", "w must be from 3.5 to 6")
	getStates := p.recordValues(`[` + query("#view-error") + `.textContent, getComputedStyle(` + query("#guided") + `).opacity]`)
	p.drag("#w", [2]float64{0.7, 0.5}, [2]float64{0.8, 0.5}, [2]float64{0.9, 0.5}, [2]float64{0.99, 0.5})
	p.waitForText("#reference[aria-busy=false]:not(.failed)", "Teacher, w = 10.0")
	if states := getStates(); len(states) != 1 || !strings.HasSuffix(states[0], ",0.35") {
		t.Errorf("the message and the opacity were %q, expected one message and a dimmed grid", states)
	}
	if bounds := p.getBounds("#guided canvas"); bounds != grid {
		t.Errorf("the message moved the grid from %v to %v", grid, bounds)
	}
	p.setValue("#w", "4")
	p.waitForText("#guided:not(.failed)", "Student, w = 4.0")
}

func testSettingScopes(t *testing.T, open opener) {
	p := open(newStudentDigits(t), "digits?steps=2")
	p.waitForText("#guided figcaption", "2 evaluations")
	p.setValue("#solver", "heun")
	p.waitForValue("#steps", "4")
	p.waitForText("#solver-error", "solver")
	p.setValue("#solver", "auto")
	p.waitForValue("#steps", "2")

	p.click("[data-to=plane]")
	p.waitForValue("#steps", "25")
	p.setValue("#steps", "7")
	for _, input := range [][2]string{{"#solver", "heun"}, {"#steps", "3"}, {"#guidance", "apg"}, {"#w", "9"}} {
		p.setValue(input[0], input[1])
	}
	p.click("[data-to=digits]")
	p.reload("digits?")
	p.waitForText("#guided[aria-busy=false]:not(.failed)", "2 evaluations")
	p.click("[data-to=plane]")
	p.waitForValue("#steps", "3")
	p.waitForValue("#w", "9")
	p.setValue("#solver", "auto")
	p.waitForValue("#steps", "7")
}

func testGrids(t *testing.T, b browser) {
	server := newProxy(t, exactDigits(t, 0.5, "<img src=x>", "猫", strings.Repeat("long", 40)))
	p := b.open(t, server, "digits?steps=25")
	p.waitForText("#comparison", "2× the evaluations")
	p.waitForText("#guided ol", "<img src=x>")
	p.checkPostCount(server, "loading", 2)
	p.setValue("#w", "1")
	if p.waitForImage("#guided canvas") != p.waitForImage("#reference canvas") {
		t.Error("the grids differ at w = 1")
	}
	p.checkPostCount(server, "changing w", 1)

	p.pressKeys("#time", "Home")
	p.waitForText("#reference h2", "t = 0.00")
	p.waitForText("#guided h2", "t = 0.00")
	p.setValue("#time", "0.96")
	p.waitForText("#guided h2", "t = 0.96")
	p.checkPostCount(server, "scrubbing", 2)
	p.setValue("#w", "2")
	p.waitForText("#guided h2", "w = 2.0, t = 0.96")
	p.pressKeys("#play", "Enter")
	p.waitForText("#time-value", "t = 1.00")
	p.checkPostCount(server, "changing w and then playing", 2)

	p.setValue("#time", "0.4")
	for _, typed := range []string{"", "1", "10", "100"} {
		p.setValue("#steps", typed)
	}
	p.waitForText("#guided figcaption", "200 evaluations")
	p.waitForText("#guided h2", "t = 0.40")

	p.switchToPhone()
	p.pressKeys("#steps", "End", "1")
	p.waitForText("#steps-error", "from 1 to 100")
	p.waitInViewport("#steps-error")
	p.setValue("#steps", "5")
	p.setValue("#guidance", "classifier")
	p.waitForText("#guidance-error", "needs a classifier")
}

func testPendingRequests(t *testing.T, b browser) {
	server := newProxy(t, exactDigits(t, 0.5, "a", "b"))
	p := b.open(t, server, "digits")
	p.waitForText("#comparison", "2× the evaluations")
	server.blockedText.Store(new("vanilla"))
	p.setValue("#steps", "100")
	p.waitForText("#guided[aria-busy=false]", "200 evaluations")
	p.waitForText("#reference[aria-busy=true]", "")
	p.waitForText("#comparison", "sampling…")
	p.waitForBlocked(server, 1)

	// A drag lets a request finish, and its end cancels that request.
	server.blockedText.Store(new(`"w":5`))
	p.setValue("#steps", "10")
	p.waitForBlocked(server, 0)
	p.waitForText("#comparison", "2× the evaluations")
	server.postCount.Store(0)
	p.run(`dispatchEvent(new Event("pointerdown"))`)
	p.setValue("#w", "5")
	p.waitForBlocked(server, 1)
	p.setValue("#w", "6")
	p.setValue("#w", "7")
	p.run(`dispatchEvent(new Event("pointerup"))`)
	p.waitForText("#guided h2", "w = 7.0")
	p.checkPostCount(server, "a drag", 2)

	// A pending grid is dimmed once w has stopped moving, and not while a key moves it.
	const opacity = `getComputedStyle(document.querySelector("#guided > h2")).opacity`
	server.blockedText.Store(new("cfg"))
	p.pressKeys("#w", "ArrowRight")
	p.waitUntil(opacity + " < 1")
	p.run(`addEventListener("input", () => {
		document.getAnimations().forEach(animation => animation.finish());
		window.opacityAfterKey = ` + opacity + `;
	})`)
	p.pressKeys("#w", "ArrowRight")
	if got := evaluate[string](p, "opacityAfterKey"); got != "1" {
		t.Errorf("the opacity is %s while a key moves w, expected 1", got)
	}
}

func testPixels(t *testing.T, b browser) {
	d := exactDigits(t, 1e-4, strings.Split("abcdefghijkl", "")...)
	p := b.open(t, newProxy(t, d), "digits")
	p.setValue("#classes", "10-11")
	p.waitForText("#reference ol", "kkkkklllll")
	got := evaluate[[]float64](p, "[..."+query("#reference canvas")+`.getContext("2d").getImageData(27, 18, 3, 2).data]`)
	for i, mean := range d.Field.(uniformStepField).Mixture.Components()[11].Mean {
		if difference := got[i/3*4+i%3] - 127.5*(mean+1); difference < -1 || difference > 1 {
			t.Fatalf("the last tile is %v, whose value %d differs by %.1f", got, i, difference)
		}
	}
}

func testLabelDropout(t *testing.T, b browser) {
	for eta, title := range []string{"Unguided", "Unconditional"} {
		t.Run(title, func(t *testing.T) {
			p := b.open(t, newProxy(t, untrainedDigits(t, smallConfig(4), float64(eta))), "digits")
			p.waitForText("#model-notice", fmt.Sprint("the model has η = ", eta))
			p.waitForText("#reference h2", title)
		})
	}
}

func testAuxiliaryNetworks(t *testing.T, b browser) {
	d := exactDigits(t, 0.5, "a", "b")
	gaussians := d.Field.(uniformStepField).Mixture
	d.Classifier, d.Weak = gaussians, gaussians.Blurred()
	p := b.open(t, newProxy(t, d), "digits?guidance=classifier")
	p.waitForText("#comparison", "2× the evaluations, counting the classifier's")
	p.setValue("#guidance", "autoguidance")
	p.setValue("#w", "0")
	p.waitForText("#w-meaning", "The weak model alone")
	p.waitForText("#comparison", "1× the evaluations")
	if p.waitForImage("#guided canvas") == p.waitForImage("#reference canvas") {
		t.Error("the weak model sampled the same grid as the main one")
	}
	p.setValue("#guidance", "apg")
	p.waitForText("#w-meaning", "Conditional, with APG's update reversed")
	p.setValue("#guidance", "interval")
	p.waitForText("#w-meaning", "Unconditional from t = 0.2 to 0.6, and conditional at other times")
}

func testTeacher(t *testing.T, b browser) {
	d := newStudentDigits(t)
	server := newProxy(t, d)
	p := b.open(t, server, "digits")
	p.waitForText("#comparison", "12.5× the evaluations")
	server.postCount.Store(0)
	p.setValue("#steps", "1")
	p.waitForText("#comparison", "50× the evaluations")
	p.checkPostCount(server, "changing the student's steps", 1)

	for _, c := range []struct{ input, invalid, valid, message string }{
		{"#steps", "3", "2", "1, 2 or 4 steps"},
		{"#solver", "heun", "auto", "solver must be"},
		{"#guidance", "classifier", "cfg", "method must be distilled for a student"},
	} {
		p.setValue(c.input, c.invalid)
		p.waitForText(c.input+"-error", c.message)
		p.waitForText("#guided.failed", "")
		p.waitForText("#reference[aria-busy=false]:not(.failed)", "Teacher")
		p.setValue(c.input, c.valid)
		p.waitForText("#comparison", "× the evaluations")
	}

	withoutTeacher := *d
	withoutTeacher.Teacher = nil
	server.restart(t, &withoutTeacher)
	p.waitForText("#model-notice", "no teacher")
	p.waitForText("#guided[aria-busy=false]:not(.failed)", "2 evaluations")
	p.waitUntil(query("#reference") + ".hidden")
}
