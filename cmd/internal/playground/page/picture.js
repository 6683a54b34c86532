// Paints the Plane view.

import { bytes } from "./api.js";
import { range } from "./dom.js";

export const inks = ["blue", "orange", "green"]; // style.css has a colour of each name
const trails = 36;

export function paint(canvas, { reach, gaussians, points, paths, snapshot, arrows, time }) {
  const pen = canvas.getContext("2d"), scale = canvas.width / (2 * reach), style = getComputedStyle(canvas);
  const rgbs = inks.map(name => style.getPropertyValue(`--${name}`).trim().split(" ").map(Number));
  const ink = (y, alpha) => `rgb(${rgbs[y].join(" ")} / ${alpha})`;
  pen.reset();
  if (snapshot?.densities) pen.drawImage(shade(snapshot.densities.map(bytes), rgbs), 0, 0, canvas.width, canvas.height);
  pen.setTransform(scale, 0, 0, -scale, canvas.width / 2, canvas.height / 2);
  pen.lineCap = pen.lineJoin = "round";
  pen.strokeStyle = style.color;
  if (!points) drawRings(pen, gaussians);
  for (const [x, y, label] of points ?? []) disc(pen, x, y, 0.07, ink(label, paths ? 0.2 : 0.6));
  if (snapshot) drawArrows(pen, snapshot.field, reach, ink(arrows, 0.75));
  if (paths) drawSamples(pen, paths, time, ink);
}

// centres returns how far from the origin a class's samples and its shading are centred, on average over the classes.
export function centres({ reach, paths, snapshot, time }) {
  const { now } = positions(paths, time), mean = numbers => numbers.reduce((a, b) => a + b) / numbers.length;
  const distance = (weights, place) => Math.hypot(...[0, 1].map(axis => mean(weights.map((w, i) => w * place(i)[axis])) / mean(weights)));
  const ofDots = y => distance(paths.labels.map(label => +(label === y)), i => now.slice(2 * i, 2 * i + 2));
  const ofShading = shades => distance(shades, i => cellCentre(i, Math.sqrt(shades.length), reach));
  return [mean(range(inks.length).map(ofDots)), mean(snapshot.densities.map(density => ofShading([...bytes(density)])))];
}

const cellCentre = (i, side, reach) => [reach * ((2 * (i % side) + 1) / side - 1), reach * (1 - (2 * Math.floor(i / side) + 1) / side)];

// shade mixes the classes' inks in proportion to their densities.
function shade(densities, rgbs) {
  const side = Math.sqrt(densities[0].length), canvas = new OffscreenCanvas(side, side), image = new ImageData(side, side);
  for (let cell = 0; cell < side * side; cell++) {
    const a = densities[0][cell], b = densities[1][cell], c = densities[2][cell];
    for (let k = 0; k < 3; k++) image.data[4 * cell + k] = (a * rgbs[0][k] + b * rgbs[1][k] + c * rgbs[2][k]) / (a + b + c);
    image.data[4 * cell + 3] = 0.5 * Math.max(a, b, c);
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function disc(pen, x, y, radius, colour) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

function drawRings(pen, gaussians) {
  pen.lineWidth = 0.01;
  pen.setLineDash([0.05, 0.06]);
  for (const { Mean, Deviation } of gaussians) {
    pen.beginPath();
    pen.arc(...Mean, 2 * Deviation, 0, 2 * Math.PI);
    pen.stroke();
  }
  pen.setLineDash([]);
}

// drawArrows centres an arrow in each cell. Its length levels off with the speed, so none leaves its cell.
function drawArrows(pen, field, reach, colour) {
  const side = Math.sqrt(field.length / 2), cell = 2 * reach / side;
  pen.lineWidth = 0.018;
  pen.strokeStyle = colour;
  pen.beginPath();
  for (const i of range(side * side)) {
    const [x, y] = cellCentre(i, side, reach), [u, v] = field.slice(2 * i, 2 * i + 2), half = 0.45 * cell / (Math.hypot(u, v) + 1.5);
    const dx = half * u, dy = half * v, barb = turn => [x + 0.5 * dx - turn * dy, y + 0.5 * dy + turn * dx];
    pen.moveTo(x - dx, y - dy);
    pen.lineTo(x + dx, y + dy);
    pen.moveTo(...barb(0.3));
    pen.lineTo(x + dx, y + dy);
    pen.lineTo(...barb(-0.3));
  }
  pen.stroke();
}

// positions returns the frames before a time, and the samples at that time, on a line between two frames.
function positions({ frames, times }, time) {
  const step = Math.min(times.findLastIndex(t => t <= time), times.length - 2), share = (time - times[step]) / (times[step + 1] - times[step]);
  return { past: frames.slice(0, step + 1), now: frames[step].map((x, i) => x + share * (frames[step + 1][i] - x)) };
}

function drawSamples(pen, paths, time, ink) {
  const { past, now } = positions(paths, time);
  pen.lineWidth = 0.012;
  for (const i of range(trails)) {
    pen.strokeStyle = ink(paths.labels[i], 0.55);
    pen.beginPath();
    for (const frame of [...past, now]) pen.lineTo(frame[2 * i], frame[2 * i + 1]);
    pen.stroke();
  }
  paths.labels.forEach((y, i) => disc(pen, now[2 * i], now[2 * i + 1], 0.028, ink(y, 1)));
}
