// Shows the view that the state names, again whenever the state or an answer of the server changes.

import { describeError, follow, server } from "./api.js";
import { autodiff } from "./autodiff.js";
import { enter } from "./controls.js";
import { digits } from "./digits.js";
import { $, say, sentence } from "./dom.js";
import { plane } from "./plane.js";
import { switchScope } from "./scope.js";
import { address, go, state, watch } from "./state.js";

// A view has render(setup), which asks and draws, and leave(), which stops its work.
const views = { autodiff, digits, plane };
const links = document.querySelectorAll("nav a");
let shown;

function render() {
  const { setup, problem } = server, view = views[state.view];
  const error = problem ?? view.transientError;
  say($("page-error"), error ? sentence(describeError(error)) : "");
  if (!setup) return;
  for (const link of links) {
    link.href = address(switchScope({ view: link.dataset.to }));
    link.ariaCurrent = link.dataset.to === state.view ? "page" : null;
  }
  const screen = state.view === "digits" && !setup.digits ? "no-model" : state.view;
  for (const part of document.querySelectorAll("[data-view]")) part.hidden = !part.dataset.view.split(" ").includes(screen);
  if (view !== shown) {
    shown?.leave();
    shown = view;
    enter(view);
  }
  view.render(setup);
}

for (const link of links) {
  link.onclick = event => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(switchScope({ view: link.dataset.to }));
  };
}
addEventListener("resize", render);
matchMedia("(prefers-color-scheme: dark)").onchange = render;
watch(render);
follow();
