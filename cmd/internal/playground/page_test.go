package playground

import (
	"net/http"
	"testing"
)

var hosts = []struct {
	name       string
	newHandler func(testing.TB, *Digits) http.Handler
}{
	{"server", func(t testing.TB, digits *Digits) http.Handler { return newProxy(t, digits) }},
	{"static", newStaticSite},
}

// An opener loads the page from the host under test. digits may be nil.
type opener func(digits *Digits, fragment string) tab

// pageTests run against both the server and the static site.
var pageTests = []struct {
	name           string
	run            func(*testing.T, opener)
	isChromiumOnly bool
}{
	{name: "expressions", run: testExpressions},
	{name: "stepping", run: testStepping},
	{name: "autodiff layout", run: testAutodiffLayout},
	{name: "weight range of a student", run: testStudentWeightRange},
	{name: "settings of each view", run: testSettingScopes},
	{name: "drawing and undo", run: testDrawingAndUndo},
	{name: "input errors", run: testInputErrors, isChromiumOnly: true},
	{name: "URL state", run: testURLState, isChromiumOnly: true},
	{name: "plane", run: testPlane, isChromiumOnly: true},
	{name: "weight range without label dropout", run: testPlaneWeightRange, isChromiumOnly: true},
	{name: "point limit", run: testPointLimit, isChromiumOnly: true},
	{name: "touch", run: testTouch, isChromiumOnly: true},
}

// serverTests intercept the page's HTTP requests, or use exact fields, which cannot be exported.
var serverTests = []struct {
	name           string
	run            func(*testing.T, browser)
	isChromiumOnly bool
}{
	{name: "timeouts", run: testTimeouts},
	{name: "restart", run: testRestart, isChromiumOnly: true},
	{name: "grids", run: testGrids, isChromiumOnly: true},
	{name: "pending requests", run: testPendingRequests, isChromiumOnly: true},
	{name: "color and many classes", run: testPixels, isChromiumOnly: true},
	{name: "label dropout", run: testLabelDropout, isChromiumOnly: true},
	{name: "auxiliary networks", run: testAuxiliaryNetworks, isChromiumOnly: true},
	{name: "teacher", run: testTeacher, isChromiumOnly: true},
	{name: "stop and continue", run: testStopAndContinue, isChromiumOnly: true},
	{name: "leaving stops training", run: testLeavingStopsTraining, isChromiumOnly: true},
	{name: "animation in dark mode", run: testAnimationInDarkMode, isChromiumOnly: true},
}

func TestPageInChromium(t *testing.T) { runPageTests(t, chromium) }
func TestPageInFirefox(t *testing.T)  { runPageTests(t, firefox) }

// runPageTests uses one browser for all tests, since it is slow to start.
func runPageTests(t *testing.T, kind browserKind) {
	t.Parallel() // each browser spends much of its time waiting
	b, isChromium := startBrowser(t, kind), kind.name == chromium.name
	for _, host := range hosts {
		for _, test := range pageTests {
			if isChromium || !test.isChromiumOnly {
				t.Run(host.name+"/"+test.name, func(t *testing.T) {
					test.run(t, func(digits *Digits, fragment string) tab { return b.open(t, host.newHandler(t, digits), fragment) })
				})
			}
		}
	}
	for _, test := range serverTests {
		if isChromium || !test.isChromiumOnly {
			t.Run("server/"+test.name, func(t *testing.T) { test.run(t, b) })
		}
	}
}

func testURLState(t *testing.T, open opener) {
	p := open(untrainedDigits(t, smallConfig(16), 0.1), "autodiff")
	p.setValue("#expression", "constructor/α + 2")
	p.waitForText("#values", "α")
	p.setValue("[name=α]", "1/4")
	p.waitForText("#step-title", "the result is 6")
	p.pressKeys("#next", "Enter", "Enter", "Enter")
	p.click("#examples button:last-child")
	p.waitForValue("#expression", "x*sqrt(x)")
	p.run("history.back()")
	p.waitForText("#step-title", "at constructor/α")

	p.click("[data-to=digits]")
	inputs := [][2]string{{"#guidance", "apg"}, {"#w", "4.5"}, {"#solver", "heun"}, {"#steps", "7"}, {"#classes", "1"}, {"#time", "0.4"}, {"#seed", "99"}}
	for _, input := range inputs {
		p.setValue(input[0], input[1])
	}
	image := p.waitForImage("#guided canvas")
	p.reload("seed=99")
	for _, input := range inputs {
		p.waitForValue(input[0], input[1])
	}
	if p.waitForImage("#guided canvas") != image {
		t.Error("the same URL gave a different grid")
	}
	p.click("[data-to=autodiff]")
	p.waitForText("#step-title", "at constructor/α")
	p.waitForValue("[name=α]", "1/4")

	p.run(`location.hash = "plane?guidance=<b>&w=x&time=7&data=nothing"`)
	p.waitForText("#view-error", `method is "<b>"`)
}

func testTimeouts(t *testing.T, b browser) {
	server := newProxy(t, exactDigits(t, 0.5, "a", "b"))
	p := b.open(t, server, "digits")
	p.waitForText("#comparison", "2× the evaluations")
	// The test expires the page's timeouts itself, instead of waiting for them.
	p.run(`window.timeouts = [];
		window.expire = isSelected => timeouts.filter(({ms}) => isSelected(ms)).forEach(({controller}) => controller.abort());
		AbortSignal.timeout = ms => timeouts[timeouts.push({ms, controller: new AbortController()}) - 1].controller.signal`)

	// One request is lost, while the server answers others.
	server.blockedText.Store(new(`"w":5`))
	p.setValue("#w", "5")
	p.waitForBlocked(server, 1)
	server.blockedText.Store(nil)
	getMessages := p.recordValues(query("#view-error") + ".textContent")
	p.run("expire(ms => ms > 60_000)")
	p.waitForText("#guided[aria-busy=false]:not(.failed)", "w = 5.0")
	if messages := getMessages(); len(messages) != 2 || messages[1] != "The request timed out after 70 seconds; retrying." {
		t.Errorf("the messages were %q, expected one about the timeout", messages)
	}

	// A suspended server accepts connections, and answers nothing.
	server.blockedText.Store(new(""))
	p.setValue("#w", "6")
	p.waitForBlocked(server, 2) // the grid and the heartbeat
	p.run("expire(ms => ms < 10_000)")
	p.waitForText("#view-error", "does not respond")
	p.waitForText("#guided.failed[aria-busy=false]", "")
	server.blockedText.Store(nil)
	p.run("expire(ms => ms < 10_000)") // a heartbeat may have been blocked meanwhile
	p.waitForText("#guided[aria-busy=false]:not(.failed)", "w = 6.0")

	// Autodiff reports a timeout too, and does not attribute it to the expression.
	server.blockedText.Store(new("expression"))
	p.click("[data-to=autodiff]")
	p.waitForBlocked(server, 1)
	p.run("expire(ms => ms > 60_000)")
	p.waitForText("#page-error", "timed out")
	p.waitForBlocked(server, 1) // the retry
	p.waitForText("#page-error", "timed out")
	p.waitForText("#expression[aria-invalid=false]", "")
}

func testRestart(t *testing.T, b browser) {
	server := newProxy(t, nil)
	p := b.open(t, server, "plane")
	p.waitForText("#plane-cost", "50 evaluations")
	server.handler.Store(nil)
	p.waitForText("#view-error", "does not respond")
	p.waitForText("#plane-picture.failed", "")
	server.postCount.Store(0)
	p.setValue("#w", "1")
	p.setValue("#time", "0.9")
	p.click("#play")
	p.waitForText("#time-value", "t = 1.00")
	p.checkPostCount(server, "using the page during an outage", 0)
	server.restart(t, nil)
	p.waitForText("#plane-picture:not(.failed)", "25 evaluations")

	p.click("[data-to=digits]")
	p.waitForText("#no-model", "train-mnist")
	server.restart(t, exactDigits(t, 0.5, "cat", "dog"))
	p.waitForText("#guided ol", "dog")
	server.restart(t, untrainedDigits(t, smallConfig(16), 0.1))
	p.waitForText("#guided ol", "0123456789")
}
