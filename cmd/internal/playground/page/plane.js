// The Plane view: samples and the guided field, of three Gaussians or of a model that the user trains.

import { describeCost, Line } from "./api.js";
import { playing, renderControls, report, time } from "./controls.js";
import { $, markStale, offer, redraw, say } from "./dom.js";
import { centres, inks, paint } from "./picture.js";
import { change, state } from "./state.js";
import { advance, progress, renderTraining, sameCourse, stopTraining, training } from "./training.js";

const filmFields = 25; // that are asked for in one playing
const paths = new Line("plane/paths"), field = new Line("plane/field");

export const plane = {
  render,
  leave() {
    paths.drop();
    field.drop();
    stopTraining();
  },
  get playsOnEntry() { return state.data === "gaussians"; },
  get playable() { return $("plane-picture").classList.contains("failed") || paths.answer !== null || !paths.waiting || state.trained === 0 && state.data !== "gaussians"; },
};

$("arrows").oninput = () => change({ arrows: +$("arrows").value });

function render(setup) {
  const { points, lesson } = renderTraining(setup.plane), weightRanges = points ? setup.plane.weightRangesByEta[state.eta] : null;
  const { settings, problem: mistake, weightError } = renderControls(setup, { ...setup.plane, weightRanges });
  const classes = [...inks.keys()].filter(y => !points?.length || points.some(point => point[2] === y));
  const arrows = classes.includes(state.arrows) ? state.arrows : classes[0];
  offer($("arrows"), classes.map(y => [y, inks[y]]), arrows);

  const lines = !points || lesson ? [paths, field] : [];
  if (settings && !weightError && lines.length) {
    paths.ask({ ...settings, lesson });
    field.ask({ ...settings, lesson, class: arrows, time: playing() ? Math.round(time() * filmFields) / filmFields : time() }, true);
  }
  const problem = mistake ?? (lesson ? weightError : null) ?? [...lesson ? [progress] : [], ...lines].map(line => line.problem).find(Boolean) ?? null;
  const waiting = lines.some(line => line.waiting);
  report(problem);
  markStale($("plane-picture"), waiting && !playing() && !training(), problem !== null);
  advance(setup.plane, !waiting || !settings || weightError);

  const answerOf = line => lines.length && line.answer && sameCourse(line.question.lesson, lesson) ? line.answer : null;
  const scene = { ...setup.plane, points, paths: answerOf(paths), snapshot: answerOf(field), arrows: field.question?.class, time: time() };
  const colour = getComputedStyle($("plane-canvas")).color;
  redraw($("plane-canvas"), [scene.paths, scene.snapshot, scene.time, state.data, state.drawing, colour], canvas => paint(canvas, scene));

  for (const part of document.querySelectorAll("[data-exact]")) part.hidden = (part.dataset.exact === "true") !== !points;
  say($("plane-cost"), scene.paths ? describeCost(scene.paths, scene.paths.labels.length) : "");
  const measured = !points && scene.paths && scene.snapshot && !playing() && !problem;
  const [dots, shading] = measured ? centres(scene).map(distance => distance.toFixed(2)) : [];
  say($("plane-centres"), measured ? `A class's samples are centered ${dots} from the origin, and its density ${shading}.` : "");
}
