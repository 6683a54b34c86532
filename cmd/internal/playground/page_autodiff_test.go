package playground

import (
	"fmt"
	"net/url"
	"testing"
)

func testStepping(_ *testing.T, open opener) {
	p := open(nil, "autodiff")
	p.setValue("#expression", "y = x*x + 1/z")
	p.waitForValue("[name=z]", "1")
	p.setValue("[name=x]", "3")
	p.waitForText("#step-title", "the result is 10")
	p.pressKeys("#next", "Enter", "Enter", "Enter", "Enter")
	p.waitForText("#step-body", "∇v₁·x = 1·3 = 3")
	p.waitForText("#step-body", "3 + 3 = 6")
	p.waitForText(".node.variable", "∇ 6")
	p.pressKeys("#step", "ArrowLeft")
	p.waitForText(".node.current", "v₂ Div")
	p.waitUntil(query(".node.variable .gradient") + `.textContent === ""`)
	p.setValue("[name=z]", "0")
	p.waitForText("#values", "z−∞")
	p.setValue("#expression", "7")
	p.waitForText("#step-title", "the result is 7")
}

// testExpressions has one case of each kind. Package expression tests many more.
func testExpressions(_ *testing.T, open opener) {
	p := open(nil, "autodiff")
	for _, c := range []struct{ expression, values, step, selector, text string }{
		{"x^2+2xy+y^2", "x=2&y=3", "0", "#values", "x1010agreey1010agree"},
		{"xe^x", "x=0", "0", "#expression-hints", "Read as x*e^x"},
		{"sinx", "x=0", "0", "#values", "x11agree"},
		{"wx + b", "", "0", "#expression-hints", "If you mean w*x"},
		{"tan(x) + np.sin(x) – sin^2(x)", "x=0", "0", "#values", "x22agree"},
		{"abs(x)^1.5", "x=0", "0", "#values", "x00agree"},
		{"sin(x)/cos(x)", "x=pi/2", "0", "#values .verdict", "a pole"},
		{"max(a, b)", "", "0", "#values .reason", "takes the mean"},
		{"sign(x)", "x=0", "0", "#values .verdict", "a jump"},
		{"sin(x)", "x=10000", "0", "#values", "−0.952155agree"},
		{"b/a", "a=2&b=6", "2", "#step-body", "The contribution to a is −∇v₁·v₁/a = −1·3/2"},
	} {
		p.run(fmt.Sprintf("location.hash = %q", "autodiff?"+url.Values{"expression": {c.expression}, "values": {c.values}, "step": {c.step}}.Encode()))
		p.waitForValue("#expression", c.expression)
		p.waitForText("#tape[aria-busy=false]:not(.failed)", "")
		p.waitForText(c.selector, c.text)
	}
}

func testInputErrors(_ *testing.T, open opener) {
	p := open(nil, "autodiff?expression=x*z&values=z%3D1,5")
	p.waitForText("#values-error", "as in 1.5")
	p.setValue("[name=z]", "<b>")
	p.waitForText("#values-error", `"<b>" is not a number`)
	p.setValue("[name=z]", "1/2")
	p.waitForText("#step-title", "the result is 0.5")
	p.switchToPhone()
	p.pressKeys("#expression", "End", "%")
	p.waitForText("#expression-place mark", "%")
	p.waitInViewport("#expression-error")
	p.waitForText("#tape.failed", "")
}

func testAutodiffLayout(t *testing.T, open opener) {
	p := open(nil, "autodiff")
	p.setValue("#expression", "where(a, b*c + 2, max(a, 1)) / (sin(b) - a*a) + mix(2, bias, 3, exp(exp(c)) + 4*goal)")
	p.waitForValue("[name=goal]", "1")
	p.waitUntil(`[...document.querySelectorAll(".node rect")].map(r => r.getBoundingClientRect()).every((a, i, all) =>
		all.slice(0, i).every(b => a.right < b.left || b.right < a.left || a.bottom < b.top || b.bottom < a.top))`)
	checkNextStaysStill(p, 12)

	p.switchToPhone()
	p.pressKeys("[name=bias]", "End", "5")
	p.waitInViewport("tr:has([name=bias]) .gradient")
	if name, input := p.getBounds("[title=bias] span"), p.getBounds("[name=bias]"); name.Height > input.Height {
		t.Errorf("the name bias is %v px high, so it is broken across lines", name.Height)
	}
	p.setValue("[name=c]", "3") // whose gradients are long numbers
	p.waitForText("#values", "e+10")
	p.waitUntil(query("#formula") + ".scrollWidth <= " + query("#formula") + ".clientWidth")
	p.setValue("#step", "0")
	p.run("scrollBy(0, " + query("#backward") + ".getBoundingClientRect().top - innerHeight + 100)") // only the buttons are in view
	checkNextStaysStill(p, 6)
	p.run(query("#graph-frame") + ".scrollLeft = 0")
	p.pressKeys("#graph-frame", "ArrowRight")
	p.waitUntil(query("#graph-frame") + ".scrollLeft > 0")
}

// checkNextStaysStill clicks one point of the viewport stepCount times, and checks that each step is in view.
func checkNextStaysStill(p tab, stepCount int) {
	p.t.Helper()
	p.waitInViewport("#next")
	initial := p.getBounds("#next")
	x, y := initial.getPoint(0.5, 0.5)
	for step := 1; step <= stepCount; step++ {
		p.call("page.mouse.click", x, y)
		p.waitForValue("#step", fmt.Sprint(step))
		p.waitInViewport(".node.current")
		p.waitInViewport("#step-title")
		if bounds := p.getBounds("#next"); max(bounds.Y-initial.Y, initial.Y-bounds.Y) > 1 || bounds.X != initial.X {
			p.t.Fatalf("step %d moved Next from %v to %v", step, initial, bounds)
		}
	}
}
