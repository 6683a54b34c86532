package playground

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A browserKind is a browser's name in Puppeteer, and the names that its executable may have.
type browserKind struct {
	name        string
	executables []string
}

var (
	chromium = browserKind{"chrome", []string{"chromium", "chromium-browser", "google-chrome", "chrome"}}
	firefox  = browserKind{"firefox", []string{"firefox", "firefox-esr"}}
)

// A browser is a connection to testdata/driver.js.
type browser struct {
	requests  *json.Encoder
	responses *json.Decoder
}

// startBrowser starts a headless browser, or skips the test if that or the driver is not installed.
func startBrowser(t testing.TB, kind browserKind) browser {
	t.Helper()
	var executable string
	isInstalled := slices.ContainsFunc(kind.executables, func(name string) bool {
		executable, _ = exec.LookPath(name)
		return executable != ""
	})
	if _, err := os.Stat("../../../node_modules/puppeteer-core"); err != nil || !isInstalled || testing.Short() {
		t.Skipf("needs %s on PATH, npm ci, and no -short", kind.executables[0])
	}
	driver := exec.Command("node", "testdata/driver.js", kind.name, executable)
	driver.Stderr = os.Stderr
	stdin, _ := driver.StdinPipe() // Start reports any failure of the pipes
	stdout, _ := driver.StdoutPipe()
	if err := driver.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = stdin.Close() // which makes the driver close the browser and exit
		if err := driver.Wait(); err != nil {
			t.Error(err)
		}
	})
	return browser{json.NewEncoder(stdin), json.NewDecoder(stdout)}
}

// A tab is the browser's page, as one test uses it.
type tab struct {
	browser
	t testing.TB
}

// open serves handler on a loopback port, and navigates to a fragment of its root, such as "plane?w=4".
func (b browser) open(t testing.TB, handler http.Handler, fragment string) tab {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	p := tab{b, t}
	t.Cleanup(func() { p.call("page.goto", "about:blank") }) // runs before the server closes
	p.setViewport(1280, 560)
	p.navigate(server.URL + "/#" + fragment)
	return p
}

// call runs a Puppeteer method. It fails the test on any error in the page's scripts, and on any violation of its CSP.
func (p tab) call(method string, args ...any) json.RawMessage {
	p.t.Helper()
	var response struct {
		Result        json.RawMessage
		Error         string
		ConsoleErrors []string
	}
	if err := p.requests.Encode(map[string]any{"method": method, "args": args}); err != nil {
		p.t.Fatal(err)
	}
	if err := p.responses.Decode(&response); err != nil || response.Error != "" {
		p.t.Fatalf("%s%v: %v %s", method, args, err, response.Error)
	}
	for _, message := range response.ConsoleErrors {
		if !strings.HasPrefix(message, "Failed to load resource") { // the tests cause failed requests on purpose
			p.t.Errorf("console error: %s", message)
		}
	}
	return response.Result
}

func (p tab) run(script string) {
	p.t.Helper()
	p.call("page.evaluate", "{"+script+"}; null")
}

func evaluate[T any](p tab, expression string) (value T) {
	p.t.Helper()
	if err := json.Unmarshal(p.call("page.evaluate", expression), &value); err != nil {
		p.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// query returns the JavaScript expression for the first element that matches selector.
func query(selector string) string { return "document.querySelector(" + strconv.Quote(selector) + ")" }

func (p tab) navigate(url string) {
	p.t.Helper()
	p.call("page.goto", url)
	p.waitUntil(query("nav [aria-current]"))
}

// reload waits until the URL contains text, and opens it in a new document.
func (p tab) reload(text string) {
	p.t.Helper()
	p.waitUntil("location.hash.includes(" + strconv.Quote(text) + ")")
	url := evaluate[string](p, "location.href")
	p.call("page.goto", "about:blank")
	p.navigate(url)
}

func (p tab) setViewport(width, height int) {
	p.t.Helper()
	p.call("page.setViewport", map[string]int{"width": width, "height": height})
}

// setValue gives an input each value in turn, within one task.
func (p tab) setValue(selector string, values ...string) {
	p.t.Helper()
	var script strings.Builder
	for _, value := range values {
		fmt.Fprintf(&script, `%[1]s.value = %[2]q; %[1]s.dispatchEvent(new Event("input", {bubbles: true}));`, query(selector), value)
	}
	p.run(script.String())
}

func (p tab) pressKeys(selector string, keys ...string) {
	p.t.Helper()
	p.run(query(selector) + ".focus()")
	for _, key := range keys {
		p.call("page.keyboard.press", key)
	}
}

// A rectangle is in viewport coordinates.
type rectangle struct{ X, Y, Width, Height float64 }

// getPoint returns the point at fractions of the rectangle's width and height.
func (r rectangle) getPoint(u, v float64) (x, y float64) { return r.X + u*r.Width, r.Y + v*r.Height }

func (p tab) getBounds(selector string) rectangle {
	p.t.Helper()
	return evaluate[rectangle](p, query(selector)+".getBoundingClientRect().toJSON()")
}

func (p tab) scrollTo(selector string) rectangle {
	p.t.Helper()
	p.run(query(selector) + `.scrollIntoView({block: "nearest"})`)
	return p.getBounds(selector)
}

// click uses the mouse, since browsers keep a history entry only after a real gesture.
func (p tab) click(selector string) {
	p.t.Helper()
	x, y := p.scrollTo(selector).getPoint(0.5, 0.5)
	p.call("page.mouse.click", x, y)
}

// drag moves the mouse through points, which are fractions of an element's size, with its button down.
func (p tab) drag(selector string, points ...[2]float64) {
	p.t.Helper()
	bounds := p.scrollTo(selector)
	for i, point := range points {
		x, y := bounds.getPoint(point[0], point[1])
		if p.call("page.mouse.move", x, y); i == 0 {
			p.call("page.mouse.down")
		}
	}
	p.call("page.mouse.up")
}

func (p tab) poll(description string, isDone func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(time.Minute); !isDone(); time.Sleep(15 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("timed out waiting for %s\nThe page's text is:\n%s", description, evaluate[string](p, "document.body.innerText"))
		}
	}
}

func (p tab) waitUntil(condition string) {
	p.t.Helper()
	p.poll(condition, func() bool { return evaluate[bool](p, "Boolean("+condition+")") })
}

// waitForText waits until an element is displayed and contains text.
func (p tab) waitForText(selector, text string) {
	p.t.Helper()
	p.waitUntil(fmt.Sprintf("%[1]s?.checkVisibility() && %[1]s.textContent.includes(%[2]q)", query(selector), text))
}

func (p tab) waitForValue(selector, value string) {
	p.t.Helper()
	p.waitUntil(query(selector) + "?.value === " + strconv.Quote(value))
}

// waitForImage waits until no request is pending, and returns a canvas's content.
func (p tab) waitForImage(selector string) string {
	p.t.Helper()
	p.waitUntil(`![...document.querySelectorAll("[aria-busy=true]")].some(part => part.checkVisibility())`)
	return evaluate[string](p, query(selector)+".toDataURL()")
}

// waitInViewport waits until the top and bottom of an element are in the viewport, and nothing covers them.
func (p tab) waitInViewport(selector string) {
	p.t.Helper()
	p.waitUntil(`(part => (({top, bottom, left, right}) => bottom > top && [top + 2, bottom - 2].every(y =>
		part.contains(document.elementFromPoint((left + right) / 2, y))))(part.getBoundingClientRect()))(` + query(selector) + `)`)
}

// switchToPhone narrows the viewport, and waits until the page fits its width.
func (p tab) switchToPhone() {
	p.t.Helper()
	p.setViewport(390, 660)
	p.waitUntil("innerWidth === 390 && document.documentElement.scrollWidth <= innerWidth")
}

// recordValues evaluates expression now and after every mutation of the document. The returned function gives the distinct values.
func (p tab) recordValues(expression string) func() []string {
	p.t.Helper()
	p.run(`const values = window.recordedValues = new Set(), record = () => values.add(String(` + expression + `));
		record();
		new MutationObserver(record).observe(document.body, {subtree: true, childList: true, attributes: true})`)
	return func() []string { return evaluate[[]string](p, "[...recordedValues]") }
}
