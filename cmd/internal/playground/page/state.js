// The page's one state, which is kept in its address, as in #plane?w=4&time=0.4.
//
// Controls only change the state, and views only show it. So a reload, a shared address and the
// browser's Back all give the same work.

export const usual = {
  expression: "square(tanh(w*x + bias) - goal)",
  values: { w: "0.8", x: "1.5", bias: "-0.5", goal: "1" }, // as typed
  step: 0,

  time: 1, solver: "auto", seed: "1",
  w: null, guidance: null, steps: null, classes: null, // null leaves the choice to the view
  saved: "", // the settings of other views and solvers; see scope.js

  data: "gaussians", drawing: "", pen: 0, eta: 0.1, arrows: 0,
  trained: 0, // steps
};
const views = ["autodiff", "digits", "plane"];
const pace = 150; // ms between two changes of the address, since browsers refuse many more

export let state = read(location.hash);
let listener, pending = false, timer = null;

// watch calls render after anything has changed, once for all the changes of one event.
export function watch(render) {
  listener = render;
  addEventListener("popstate", () => {
    state = read(location.hash);
    refresh();
  });
}

export function refresh() {
  if (pending) return;
  pending = true;
  queueMicrotask(() => {
    pending = false;
    listener();
  });
}

export function change(patch) {
  state = { ...state, ...patch };
  if (timer === null) save();
  refresh();
}

// go makes a change that the browser's Back undoes.
export function go(patch) {
  if (address(patch) === address()) return;
  history.replaceState(null, "", address());
  history.pushState(null, "", address(patch));
  change(patch);
}

function save() {
  timer = null;
  if (address(read(location.hash)) === address()) return;
  history.replaceState(null, "", address());
  timer = setTimeout(save, pace);
}

// address leaves out whatever has its default.
export function address(patch) {
  const { view, ...fields } = { ...state, ...patch }, query = new URLSearchParams();
  const write = value => typeof value === "object" ? new URLSearchParams(value ?? {}).toString() : String(value);
  for (const [key, value] of Object.entries(fields)) {
    if (value !== usual[key] && (key !== "values" || write(value) !== write(usual.values))) query.set(key, write(value));
  }
  return `#${view}${query.size ? "?" : ""}${query}`;
}

function read(hash) {
  const [view, ...rest] = hash.slice(1).split("?"), query = new URLSearchParams(rest.join("?"));
  const fields = { ...usual, view: views.includes(view) ? view : views[0] };
  for (const [key, value] of Object.entries(usual)) {
    const text = query.get(key);
    if (text === null) continue;
    if (key === "values") fields.values = Object.fromEntries(new URLSearchParams(text));
    else if (typeof value !== "number") fields[key] = text;
    else if (Number.isFinite(+text)) fields[key] = +text;
  }
  return fields;
}
