// Training in the Plane view: the choice or drawing of points, the Train button, and the loss.

import { Line, server } from "./api.js";
import { stopAt } from "./controls.js";
import { $, markStale, offer, put, redraw, say } from "./dom.js";
import { renderDrawing } from "./drawing.js";
import { plotLosses } from "./loss.js";
import { decode, shapes } from "./points.js";
import { change, go, refresh, state } from "./state.js";
import { renderUndo, saveUndoPoint, undoEdit } from "./undo.js";

export const progress = new Line("plane/train");
let running = false;

export const training = () => running;

// sameCourse compares two lessons but for their steps. An answer about another would mislead even if it were dimmed.
export const sameCourse = (a, b) => a?.eta === b?.eta && String(a?.points) === String(b?.points);

const code = () => state.data === "drawing" ? state.drawing : shapes.get(state.data)?.code;

// Any change of what would be learnt forgets the model.
function restart(patch, how = change) {
  running = false;
  saveUndoPoint("eta" in patch ? "eta" : null);
  if (!("eta" in patch)) $("touch-draws").checked = true;
  how({ ...patch, trained: 0 });
}

// A first model is best seen unguided, where its samples should cover the data.
$("data").oninput = () => restart({ data: $("data").value, w: code() === undefined ? 1 : state.w }, go);
$("eta").oninput = () => restart({ eta: $("eta").valueAsNumber });
$("pens").oninput = ({ target }) => change({ pen: +target.value });
$("clear").onclick = () => state.drawing && restart({ drawing: "" }, go);
$("undo").onclick = () => {
  running = false;
  undoEdit();
};
$("train").onclick = () => {
  const { stageSteps, lessonSteps } = server.setup.plane;
  running = !running && decode(code()).length > 0;
  if (!running) return refresh();
  stopAt(1);
  $("touch-draws").checked = false;
  if (state.trained === 0 || state.trained >= lessonSteps) change({ trained: stageSteps });
};

export function stopTraining() {
  running = false;
  progress.drop();
}

// renderTraining returns the points, or null for the three Gaussians, and the lesson, if they have a model.
export function renderTraining({ maxPoints, lessonSteps }) {
  const points = code() === undefined ? null : decode(code()), drawing = state.data === "drawing";
  const lesson = points && state.trained > 0 ? { points, eta: state.eta, steps: state.trained } : null;
  offer($("data"), [["gaussians", "Three Gaussians, exact"], ...[...shapes].map(([key, { name }]) => [key, name]), ["drawing", "Draw your own"]],
    points ? state.data : "gaussians");
  $("training").hidden = !points;
  renderDrawing(drawing);
  renderUndo();
  for (const pen of $("pens").querySelectorAll("input")) pen.checked = +pen.value === state.pen;
  put($("eta"), state.eta);
  say($("eta-value"), `η = ${state.eta.toFixed(2)}`);

  if (lesson) progress.ask(lesson);
  else stopTraining();
  if (progress.fresh && state.trained >= lessonSteps) running = false;
  say($("train"), running ? "Stop" : lesson && lesson.steps < lessonSteps ? "Continue" : "Train");
  $("train").ariaDisabled = !points?.length;

  const losses = lesson && sameCourse(progress.question, lesson) ? progress.answer.losses : null;
  say($("train-status"), losses ? `Step ${progress.question.steps} of ${lessonSteps}, loss ${losses.at(-1).toFixed(3)}` :
    lesson ? "Training…" : !points?.length ? "Draw some points on the canvas." :
    points.length < maxPoints ? `${points.length} points, no model yet.` : `${maxPoints} points, the limit: new ones replace the most crowded.`);
  redraw($("loss-plot"), [losses], element => plotLosses(element, losses ?? [], progress.question?.steps, lessonSteps));
  markStale($("loss"), false, Boolean(lesson && progress.problem));
  return { points, lesson };
}

// advance asks for the next stage once the picture has caught up with this one.
export function advance({ stageSteps }, caughtUp) {
  if (running && progress.fresh && caughtUp) change({ trained: state.trained + stageSteps });
}
