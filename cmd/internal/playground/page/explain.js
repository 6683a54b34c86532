// Puts each step of a backward pass into words.

import { html } from "./dom.js";

// gradientsAfter maps each node that the seed and some steps have reached to its gradient so far.
export function gradientsAfter(nodes, steps) {
  const gradients = new Map(nodes.at(-1).tracked ? [[nodes.length - 1, "1"]] : []);
  for (const { node, shares } of steps) {
    for (const { position, total } of shares) gradients.set(nodes[node].inputs[position], total);
  }
  return gradients;
}

// explain returns a title and some paragraphs.
export function explain(nodes, steps, at) {
  if (at === 0) return explainForward(nodes);
  if (at === 1) return explainSeed(nodes.at(-1));
  return steps[at - 2] ? explainRule(nodes, steps[at - 2], gradientsAfter(nodes, steps.slice(0, at - 2))) : explainEnd();
}

const bracket = number => number.startsWith("−") ? `(${number})` : number;
const paragraph = (...children) => html("p", {}, ...children);
const code = (...children) => html("code", {}, ...children);

const explainForward = nodes => [`Forward: the result is ${nodes.at(-1).value}`,
  paragraph(`Each operation ran eagerly, and appended a node to the tape, which now has ${nodes.length}. `,
    "Backward is one loop over them, from the last to the first. Press Next to follow it.")];

const explainSeed = result => ["Backward starts at the result", paragraph(result.tracked ?
  "Each node's ∇ is the derivative of the result with respect to that node. The result's derivative with respect to itself is 1." :
  "No variable reaches the result through operations that have a derivative, so no VJP function will run.")];

const explainEnd = () => ["Backward is done",
  paragraph("Every use of a variable has added its contribution, so its ∇ is complete. The table compares each gradient with a central finite difference.")];

function explainRule(nodes, { node, call, bindings, shares }, earlier) {
  const { op, source, inputs } = nodes[node];
  return [`The VJP of ${op}, at ${source}`,
    paragraph(code(call)),
    html("p", { class: "bindings" }, ...bindings.map(binding => code(binding))),
    ...shares.map(({ position, rule, numbers, amount, total }) => {
      const input = inputs[position], before = earlier.get(input);
      earlier.set(input, total);
      return html("p", { class: "share" },
        "The contribution to ", html("span", { class: "code" }, nodes[input].name), " is ",
        code(`${rule} = `, numbers === amount ? "" : `${numbers} = `, html("b", {}, amount)),
        before ? `Accumulated gradient: ${before} + ${bracket(amount)} = ${total}` : "");
    })];
}
