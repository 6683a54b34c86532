// The Autodiff view: an expression's tape, and its backward pass one node at a time.

import { Line } from "./api.js";
import { $, clamp, complain, html, markStale, put, redraw, say, sentence } from "./dom.js";
import { explain, gradientsAfter } from "./explain.js";
import { Graph } from "./graph.js";
import { change, go, state, usual } from "./state.js";
import { renderVariables } from "./variables.js";

const examples = [
  { name: "A neuron's loss", expression: usual.expression, values: usual.values },
  { name: "One variable, three uses", expression: "x*x + z*sin(x)", values: { x: "2", z: "3" } },
  { name: "Cross-entropy", expression: "log(exp(u) + exp(v)) - u", values: { u: "1", v: "2" } },
  { name: "A kink", expression: "relu(x)", values: { x: "0" } },
  { name: "0·∞", expression: "x*sqrt(x)", values: { x: "0" } },
];

const line = new Line("autodiff");
let graph;
let stepped = false; // by the user, since the last drawing

export const autodiff = {
  render,
  leave: () => line.drop(),
  get transientError() { return line.problem?.passing ? line.problem : null; },
};

for (const { name, expression, values } of examples) {
  $("examples").appendChild(html("button", {}, name)).onclick = () => go({ expression, values, step: 0 });
}
$("expression").oninput = () => change({ expression: $("expression").value, step: 0 });
$("values").oninput = ({ target }) => change({ values: { ...state.values, [target.name]: target.value } });
$("step").oninput = () => stepTo($("step").valueAsNumber);
$("back").onclick = () => stepTo($("step").valueAsNumber - 1);
$("next").onclick = () => stepTo($("step").valueAsNumber + 1);

function stepTo(step) {
  stepped = true;
  change({ step: clamp(step, 0, +$("step").max) });
}

function render({ functions }) {
  const { expression, values } = state;
  redraw($("functions"), [functions], list => list.replaceChildren(...functions.map(signature => html("span", {}, signature))));
  put($("expression"), expression);
  line.ask({ expression, values: Object.fromEntries(Object.entries(values).filter(([name]) => expression.includes(name))) });

  const { answer, problem, waiting } = line;
  if (!waiting) showInputs(answer, problem); // or a message would blink at each key
  for (const part of document.querySelectorAll(".result")) {
    markStale(part, waiting, problem !== null);
    part.hidden = answer === null;
  }
  $("values").classList.toggle("stale", problem !== null);
  if (!answer) return;
  redraw($("graph"), [answer, $("graph-frame").offsetWidth, $("graph-frame").offsetHeight], canvas => graph = new Graph(canvas, answer.nodes));
  const last = (answer.steps?.length ?? 0) + 2, at = clamp(Math.round(state.step), 0, last);
  redraw($("explanation"), [graph, at], () => showStep(answer, at, last));
  if (stepped) $("backward").scrollIntoView({ block: "nearest" });
  stepped = false;
}

function showInputs(answer, problem) {
  const ofValue = problem?.input === "values", ofExpression = problem !== null && !ofValue && !problem.passing;
  const names = problem?.variables ?? answer?.variables?.map(variable => variable.name) ?? [];
  renderVariables(names, answer?.variables ?? [], problem?.variable);
  const hints = ofExpression ? [] : answer?.hints ?? [];
  redraw($("expression-hints"), [hints.join()], list => list.replaceChildren(...hints.map(hint => html("p", {}, hint))));
  complain($("values-error"), ofValue ? `${problem.error}.` : "");
  $("expression").ariaInvalid = ofExpression;
  redraw($("expression-place"), [problem], place => place.replaceChildren(...ofExpression ? excerpt(problem.span) : []));
  complain($("expression-error"), ofExpression ? sentence(problem.error) : "");
}

// excerpt marks the characters at fault among their neighbours.
function excerpt(span) {
  if (!span) return [];
  const [start, end] = span, letters = [...state.expression], context = 30;
  const cut = (from, to) => letters.slice(Math.max(from, 0), to).join("");
  return [cut(start - context, start), html("mark", {}, cut(start, Math.min(end, start + context)) || " "), cut(end, end + context)];
}

// showStep shows one of: the forward pass (0), the seed (1), each rule in turn, and the end.
function showStep(answer, at, last) {
  const { nodes, steps = [] } = answer, current = at === 1 ? { node: nodes.length - 1, shares: [] } : steps[at - 2];
  const done = steps.slice(0, Math.max(at - 1, 0));
  graph.mark(at === 0 ? new Map() : gradientsAfter(nodes, done), done, current);
  $("step").max = last;
  put($("step"), at);
  say($("step-count"), `${at}/${last}`);
  $("back").ariaDisabled = at === 0;
  $("next").ariaDisabled = at === last;

  const [title, ...body] = explain(nodes, steps, at);
  say($("step-title"), $("step").ariaValueText = title);
  $("step-body").replaceChildren(...body);
  $("explanation").scrollTop = 0;
}
