// The slider of the guidance weight w. A range is the { min, max, reason } of the weights that a model supports
// with the current guidance method, and is undefined if it supports all.

import { $, clamp, say } from "./dom.js";
import { change, state } from "./state.js";

const defaultWeight = 3;
const adjustmentTimeoutMs = 800;
let adjustmentTimer;

// While w is being adjusted, by any input device, images that lag behind it are not dimmed.
$("w").oninput = () => {
  $("sliders").classList.add("adjusting");
  clearTimeout(adjustmentTimer);
  adjustmentTimer = setTimeout(() => $("sliders").classList.remove("adjusting"), adjustmentTimeoutMs);
  change({ w: $("w").valueAsNumber });
};

// getWeight returns the user's w, or else the default clamped to range.
export function getWeight(range) {
  const w = Number.parseFloat(state.w);
  return Number.isFinite(w) ? w : clamp(defaultWeight, range?.min ?? 0, range?.max ?? Infinity);
}

// renderWeightRange marks range under the slider. It returns an error if w is outside range, and otherwise null.
// The message omits w, so that it does not change during a drag.
export function renderWeightRange(range, w, maxW) {
  $("w-range").classList.toggle("restricted", Boolean(range));
  say($("w-limits"), range ? `(${formatRange(range)})` : "");
  if (!range) return null;
  $("w-range").style.setProperty("--min", Math.min(range.min / maxW, 1));
  $("w-range").style.setProperty("--max", Math.min(range.max / maxW, 1));
  if (range.min <= w && w <= range.max) return null;
  return { input: "w", error: `w must be ${range.min === range.max ? range.min : `from ${formatRange(range)}`}, because ${range.reason}` };
}

const formatRange = ({ min, max }) => min === max ? `only ${min}` : `${min} to ${max}`;
