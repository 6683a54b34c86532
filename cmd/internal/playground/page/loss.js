// Plots the training loss against the step, with labeled axes.

import { range, svg } from "./dom.js";

const plotArea = { left: 44, right: 280, top: 8, bottom: 86 }; // within the viewBox of #loss-plot
const stepTickCount = 5;

// plotLosses draws losses, which are evenly spaced up to stepCount, on a step axis from 0 to maxSteps.
export function plotLosses(element, losses, stepCount, maxSteps) {
  const { left, right, top, bottom } = plotArea, lossTicks = losses.length ? findTicks(Math.min(...losses), Math.max(...losses)) : [];
  const toX = step => left + (right - left) * step / maxSteps;
  const toY = loss => bottom + (top - bottom) * (loss - lossTicks[0]) / (lossTicks.at(-1) - lossTicks[0]);
  element.replaceChildren(
    ...lossTicks.flatMap(loss => [
      svg("path", { class: "grid-line", d: `M${left},${toY(loss)}H${right}` }),
      svg("text", { class: "loss-tick", x: left - 5, y: toY(loss) + 4 }, `${loss}`),
    ]),
    ...range(stepTickCount + 1).map(i => i * maxSteps / stepTickCount).map(step => svg("text", { x: toX(step), y: bottom + 14 }, `${step}`)),
    svg("path", { class: "axes", d: `M${left},${top}V${bottom}H${right}` }),
    svg("text", { x: (left + right) / 2, y: bottom + 27 }, "step"),
    svg("text", { transform: `translate(9,${(top + bottom) / 2}) rotate(-90)` }, "loss"),
    svg("polyline", { points: losses.map((loss, i) => `${toX(stepCount * (i + 1) / losses.length)},${toY(loss)}`).join(" ") }));
}

// findTicks returns two to five multiples of 1, 2 or 5 times a power of 10, which enclose min and max.
function findTicks(min, max) {
  const minSpacing = Math.max((max - min) / 3, 0.01), magnitude = 10 ** Math.floor(Math.log10(minSpacing));
  const spacing = [1, 2, 5, 10].map(factor => factor * magnitude).find(candidate => candidate >= minSpacing);
  const first = Math.floor(min / spacing), last = Math.floor(max / spacing) + 1;
  return range(last - first + 1).map(i => Number(((first + i) * spacing).toFixed(2)));
}
