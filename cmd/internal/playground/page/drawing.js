// Drawing points on the canvas of the Plane view, by mouse, touch or keyboard.

import { server } from "./api.js";
import { $, clamp } from "./dom.js";
import { decode, encode, scatter } from "./points.js";
import { change, go, state } from "./state.js";
import { saveUndoPoint, undoEdit } from "./undo.js";

const pointSpacing = 0.06; // along a stroke, in the plot's coordinates
const brushRadius = 0.15;
const cursorStep = 0.2;
const arrowDirections = new Map([["ArrowLeft", [-1, 0]], ["ArrowRight", [1, 0]], ["ArrowUp", [0, 1]], ["ArrowDown", [0, -1]]]);

const canvas = $("plane-canvas");
let stroke = null; // while a pointer or Space is down: { position, hasPoints }
let cursor = [0, 0]; // of the keyboard
let scatterIndex = 0;

// A finger scrolls unless this is checked, so that a swipe does not discard a trained model.
$("touch-draws").checked = state.trained === 0;

canvas.onpointerdown = event => {
  if (!event.isPrimary) cancelStroke();
  else if (event.button === 0 && (event.pointerType !== "touch" || $("touch-draws").checked)) beginStroke(toPlotCoordinates(event));
  if (stroke) canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = event => event.buttons && extendStroke(toPlotCoordinates(event));
canvas.onpointercancel = cancelStroke; // the browser has taken the gesture, as for a pinch
canvas.onpointerup = canvas.onblur = () => stroke = null;
canvas.onkeyup = event => {
  if (event.key === " ") stroke = null;
};
canvas.onkeydown = event => {
  if (state.data !== "drawing" || event.altKey || event.ctrlKey || event.metaKey) return;
  if (arrowDirections.has(event.key)) moveCursor(arrowDirections.get(event.key));
  else if (event.key !== " ") return;
  else if (!stroke) beginStroke(cursor);
  event.preventDefault();
};

// renderDrawing makes the canvas a focusable control while the user's own points are selected.
export function renderDrawing(isDrawable) {
  canvas.classList.toggle("drawable", isDrawable);
  canvas.role = isDrawable ? "application" : "img";
  if (isDrawable) canvas.tabIndex = 0;
  else canvas.removeAttribute("tabindex");
  for (const part of document.querySelectorAll("[data-drawing]")) part.hidden = !isDrawable;
}

function toPlotCoordinates({ offsetX, offsetY }) {
  const { reach } = server.setup.plane;
  return [reach * (2 * offsetX / canvas.clientWidth - 1), reach * (1 - 2 * offsetY / canvas.clientHeight)];
}

function moveCursor(direction) {
  const { reach } = server.setup.plane, limit = reach - cursorStep;
  cursor = cursor.map((coordinate, axis) => clamp(coordinate + cursorStep * direction[axis], -limit, limit));
  $("cursor").style.left = `${50 + 50 * cursor[0] / reach}%`;
  $("cursor").style.top = `${50 - 50 * cursor[1] / reach}%`;
  $("cursor").scrollIntoView({ block: "nearest" });
  extendStroke(cursor);
}

function beginStroke(position) {
  if (state.data !== "drawing") return;
  stroke = { position, hasPoints: false };
  addPoints([position]);
}

// extendStroke adds evenly spaced points on the line to target.
function extendStroke(target) {
  if (!stroke) return;
  const start = stroke.position, length = Math.hypot(target[0] - start[0], target[1] - start[1]), positions = [];
  for (let distance = pointSpacing; distance <= length; distance += pointSpacing) {
    positions.push(start.map((coordinate, axis) => coordinate + (target[axis] - coordinate) * distance / length));
  }
  stroke.position = positions.at(-1) ?? start;
  addPoints(positions);
}

function cancelStroke() {
  if (stroke?.hasPoints) undoEdit();
  stroke = null;
}

// addPoints adds a point of the selected class near each position that is inside the plot, and discards the model.
function addPoints(positions) {
  const { reach, maxPoints } = server.setup.plane, label = clamp(Math.round(state.pen), 0, 2);
  const added = positions
    .map(position => scatter(scatterIndex++, brushRadius).map((offset, axis) => position[axis] + offset))
    .filter(position => position.every(coordinate => Math.abs(coordinate) < reach))
    .map(position => [...position, label]);
  if (added.length === 0) return;
  const points = decode(state.drawing);
  for (const point of added) {
    if (points.length >= maxPoints) points.splice(findMostCrowded(points), 1);
    points.push(point);
  }
  const patch = { drawing: points.map(encode).join(""), trained: 0 };
  if (stroke.hasPoints) return change(patch);
  stroke.hasPoints = true;
  saveUndoPoint();
  go(patch); // one history entry for each stroke
}

// findMostCrowded returns the index of the point that is closest to another of its class.
// Removing it thins the densest region, so every shape that was drawn remains.
function findMostCrowded(points) {
  let crowdedIndex = 0, minSquaredDistance = Infinity;
  for (let i = 0; i < points.length; i++) {
    const [x, y, label] = points[i];
    for (let j = i + 1; j < points.length; j++) {
      const other = points[j], squaredDistance = (other[0] - x) ** 2 + (other[1] - y) ** 2;
      if (other[2] === label && squaredDistance < minSquaredDistance) [crowdedIndex, minSquaredDistance] = [i, squaredDistance];
    }
  }
  return crowdedIndex;
}
