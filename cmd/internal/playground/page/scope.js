// Gives each view its own sampler settings, and each of its solvers its own number of steps, because a value that is
// valid for one may be invalid for another. The state holds the current values, and state.saved holds the others.

import { state } from "./state.js";

const viewDefaults = { guidance: null, w: null, solver: "auto" };

// switchScope returns the state patch that changes to another view or solver.
export function switchScope({ view = state.view, solver }) {
  const saved = new URLSearchParams(state.saved), patch = { view };
  for (const [name, defaultValue] of Object.entries(viewDefaults)) {
    if (state[name] !== defaultValue) saved.set(`${state.view}.${name}`, state[name]);
    patch[name] = takeValue(saved, `${view}.${name}`) ?? defaultValue;
  }
  patch.solver = solver ?? patch.solver;
  if (state.steps !== null) saved.set(`${state.view}.${state.solver}.steps`, state.steps);
  patch.steps = takeValue(saved, `${view}.${patch.solver}.steps`);
  return { ...patch, saved: saved.toString() };
}

// takeValue removes a key from params and returns its value, or null.
function takeValue(params, key) {
  const value = params.get(key);
  params.delete(key);
  return value;
}
