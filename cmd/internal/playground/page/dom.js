// Building the page. Strings always become text nodes, never markup.

export const $ = id => document.getElementById(id);

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const range = n => Array.from({ length: n }, (_, i) => i);

export const clamp = (x, lo, hi) => Math.min(Math.max(x, lo), hi);

// sentence leaves a first letter alone if it is a whole word, such as w.
export const sentence = text => `${text.replace(/^[a-z](?=[a-z])|^a(?= )/, letter => letter.toUpperCase())}.`;

// say sets an element's text only if it differs, so that a screen reader does not repeat an alert.
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// complain shows the problem with an input, or clears it, and brings a new one into view.
export function complain(element, text) {
  const fresh = text !== "" && element.textContent !== text;
  say(element, text);
  if (fresh && element.parentElement.contains(document.activeElement)) element.scrollIntoView({ block: "nearest" });
}

// put gives an input a value only if it differs, so that the caret stays where it is.
export function put(input, value) {
  if (input.value !== String(value)) input.value = value;
}

const inputsOfLastDrawing = new WeakMap();

// redraw calls draw unless an element already shows these same inputs. That keeps its focus and its selection.
export function redraw(element, inputs, draw) {
  if (inputsOfLastDrawing.get(element)?.every((input, i) => input === inputs[i])) return;
  inputsOfLastDrawing.set(element, inputs);
  draw(element);
}

// offer fills a menu with pairs of a value and its text, and chooses one.
export function offer(select, options, value) {
  redraw(select, [JSON.stringify(options)], () => select.replaceChildren(...options.map(([value, text]) => new Option(text, value))));
  put(select, value);
}

// markStale dims a picture that does not show the present state: one that waits, or one that has failed.
export function markStale(element, waiting, failed) {
  element.ariaBusy = waiting && !failed;
  element.classList.toggle("failed", failed);
}
