// The sliders and menus that the Digits and Plane views share.

import { describeError } from "./api.js";
import { $, clamp, complain, offer, put, say, sentence } from "./dom.js";
import { switchScope } from "./scope.js";
import { change, refresh, state } from "./state.js";
import { getWeight, renderWeightRange } from "./weight.js";

const playSeconds = 3;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

// A film's time joins the state only when it is paused, so that leaving the view halfway changes nothing.
let film = null, view;

export const playing = () => film !== null;

export const time = () => film?.time ?? clamp(state.time, 0, 1);

for (const id of ["guidance", "steps", "seed", "classes"]) $(id).oninput = () => change({ [id]: $(id).value });
$("solver").oninput = () => change(switchScope({ solver: $("solver").value }));
$("time").oninput = () => stopAt($("time").valueAsNumber);
$("play").onclick = () => film ? stopAt(+film.time.toFixed(2)) : play();

// enter hands the controls to a view, which may have playsOnEntry, and has playable if it can play.
export function enter(entered) {
  [film, view] = [null, entered];
  if (view.playsOnEntry && time() === 1 && !stillness.matches) play();
}

export function stopAt(time) {
  film = null;
  change({ time });
}

function play() {
  const mine = film = { time: time() < 1 ? time() : 0 };
  let last;
  requestAnimationFrame(function tick(now) {
    if (film !== mine) return;
    if (view.playable) film.time += (now - (last ?? now)) / 1000 / playSeconds;
    last = now;
    if (film.time >= 1) return stopAt(1);
    requestAnimationFrame(tick);
    refresh();
  });
  refresh();
}

// renderControls shows the state on the controls. It returns the settings for the server, or else the problem with them.
// weightError accompanies settings whose w is outside the model's range.
export function renderControls({ maxW, maxSteps }, { methods, solvers, weightRanges }) {
  const usable = methods.filter(method => !method.problem);
  const guidance = state.guidance ?? (usable.find(method => method.weighted) ?? usable[0] ?? methods[0]).name;
  offer($("guidance"), methods.map(({ name, problem }) => [name, problem ? `${name} (unavailable)` : name]), guidance);
  offer($("solver"), solvers.map(({ name, title }) => [name, title]), state.solver);
  $("steps").max = maxSteps;
  put($("steps"), state.steps ?? (solvers.find(solver => solver.name === state.solver) ?? solvers[0]).steps);
  put($("seed"), state.seed);

  const method = methods.find(method => method.name === guidance), weighted = method?.weighted;
  const weightRange = weighted ? weightRanges?.[guidance] : undefined, w = weighted ? getWeight(weightRange) : 1;
  const weightError = renderWeightRange(weightRange, w, maxW);
  $("w").max = maxW;
  $("w").disabled = !weighted;
  put($("w"), w);
  say($("w-value"), `w = ${w.toFixed(1)}`);
  say($("w-meaning"), weighted ? meaning(method, w) : "Conditional. This method has no weight.");
  put($("time"), time());
  say($("time-value"), $("time").ariaValueText = `t = ${time().toFixed(2)}`);
  say($("play"), film ? "Pause" : "Play");

  const wrong = [$("steps"), $("seed")].find(input => !input.validity.valid);
  if (wrong) return { problem: { input: wrong.id, error: `${wrong.dataset.subject} must be an integer from ${wrong.min} to ${wrong.max}` } };
  return { settings: { guidance, w, solver: state.solver, steps: $("steps").valueAsNumber, seed: $("seed").valueAsNumber }, weightError };
}

// report shows a problem beside the picture, and beside the input at fault, since a phone shows only one of them.
export function report(problem) {
  const text = problem ? sentence(describeError(problem)) : "", input = problem?.input ?? "guidance";
  say($("view-error"), text);
  for (const id of ["guidance", "solver", "steps", "seed"]) {
    const blamed = id === input && problem !== null && !problem.passing;
    $(id).ariaInvalid = blamed;
    complain($(`${id}-error`), blamed ? text : "");
  }
}

function meaning({ atZero, aboveOne }, w) {
  const kind = w === 0 ? atZero : w < 1 ? "Between w = 0 and the conditional model" : w === 1 ? "Conditional" : aboveOne;
  return `${kind}. Ho and Salimans's w is ${(w - 1).toFixed(1).replace("-", "−")}.`;
}
