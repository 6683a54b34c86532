// The table of an expression's variables. Each gradient is in the row of its variable's input, so it
// is in view while the value is edited.

import { $, html, put, redraw, say } from "./dom.js";
import { state } from "./state.js";

// renderVariables shows a row group for each name, with its gradient check if checks has one.
export function renderVariables(names, checks, invalidName) {
  redraw($("values"), [names.join()], table => table.replaceChildren(table.tHead, ...names.map(createRowGroup)));
  $("values").hidden = names.length === 0;
  for (const group of $("values").tBodies) {
    const input = group.querySelector("input"), { name } = input;
    put(input, Object.hasOwn(state.values, name) ? state.values[name] : "1");
    input.ariaInvalid = name === invalidName;

    const { gradient = "", difference = "", verdict = "", reason = "" } = checks.find(check => check.name === name) ?? {};
    const cellTexts = { gradient, difference, status: reason ? "warning" : verdict, verdict: reason && verdict, reason };
    for (const [className, text] of Object.entries(cellTexts)) say(group.querySelector(`.${className}`), text);
    group.className = reason ? "disagrees" : "agrees";
  }
}

function createRowGroup(name) {
  const input = html("input", {
    name, autocomplete: "off", autocapitalize: "off", spellcheck: false, "aria-label": `Value of ${name}`, "aria-describedby": "values-error",
  });
  return html("tbody", {},
    html("tr", {},
      html("th", { scope: "row", class: "code", title: name }, html("span", {}, name)),
      html("td", { class: "code" }, input),
      html("td", { class: "code gradient" }),
      html("td", { class: "code difference" }),
      html("td", { class: "status" })),
    html("tr", { class: "details" }, html("td", { colspan: 5 }, html("b", { class: "verdict" }), html("div", { class: "reason" }))));
}
