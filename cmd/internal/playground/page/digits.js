// The Digits view: a guided sheet, and one from the same noise to compare it with.
// That one is unguided or, beside a distilled student, its teacher's.

import { renderControls, report } from "./controls.js";
import { $, offer, range, say } from "./dom.js";
import { anyClass, Sheet } from "./sheet.js";
import { state } from "./state.js";

const guided = new Sheet($("guided"), ({ guidance, w }, { student }) => `${student ? "Student" : guidance}, w = ${w.toFixed(1)}`);
const reference = new Sheet($("reference"), ({ teacher, w }) =>
  teacher ? `Teacher, w = ${w.toFixed(1)}` : `${w === 0 ? "Unconditional" : "Unguided"}, w = ${w}`);
let sheets = []; // that the model has

export const digits = {
  render,
  leave: () => sheets.forEach(sheet => sheet.line.drop()),
  get playable() { return sheets.every(sheet => sheet.playable); },
};

function render(setup) {
  const model = setup.digits;
  if (!model) {
    say($("train-command"), setup.train);
    say($("no-model-cause"), `The playground has no model: ${setup.noDigits}.`);
    return;
  }
  const alone = model.student && !model.teacher, side = Math.floor(Math.sqrt(model.maxSamples)), [usual] = model.methods;
  sheets = alone ? [guided] : [guided, reference];
  $("reference").hidden = alone;
  say($("model-notice"), alone ? "This student has no teacher in its directory to compare it with." :
    usual.problem ? `Classifier-free guidance is unavailable: ${usual.problem}.` : "");
  say($("model-name"), `${model.name}: ${model.width}×${model.height} pixels, ${model.classes.length} classes`);

  const choices = selections(model, side), { key, classes } = choices.find(choice => choice.key === state.classes) ?? choices[0];
  offer($("classes"), choices.map(choice => [choice.key, choice.name]), key);
  const { settings, problem: mistake, weightError } = renderControls(setup, model);
  if (settings) {
    // Each class gets as many whole rows as fit. Labels cycle down the columns, as in sample-mnist.
    const rows = classes.flatMap(y => Array(Math.floor(side / classes.length)).fill(y));
    const order = { ...settings, labels: range(side).flatMap(() => rows) };
    if (!weightError) guided.ask(order);
    if (!alone) reference.ask(referenceOrder(model, order));
  }
  const problem = mistake ?? weightError ?? sheets.map(sheet => sheet.line.problem).find(Boolean) ?? null;
  report(problem);
  for (const sheet of sheets) sheet.draw(model, side, mistake ?? (sheet === guided ? weightError : null));
  say($("comparison"), problem || alone ? "" : model.student ?
    compare("Teacher against student", reference.line, guided.line) : compare("Guided against unguided", guided.line, reference.line));
}

// referenceOrder holds only the settings that the second sheet reads, so that no other has it sampled again.
function referenceOrder({ student, methods }, order) {
  if (student) return { teacher: true, w: order.w, seed: order.seed, labels: order.labels };
  const conditional = methods.some(method => !method.weighted && !method.problem);
  return { ...order, ...conditional ? { guidance: "vanilla", w: 1 } : { guidance: methods[0].name, w: 0 } };
}

// compare has no figures until both sheets show the present settings.
function compare(title, line, base) {
  if (!line.fresh || !base.fresh) return `${title}: sampling…`;
  const passes = ({ answer }) => answer.evaluations + answer.classifierEvaluations;
  const counted = [line, base].some(({ answer }) => answer.classifierEvaluations) ? ", counting the classifier's" : "";
  return `${title}: ${+(passes(line) / passes(base)).toFixed(2)}× the evaluations${counted}` +
    `${describeTimeRatio(line.answer.milliseconds, base.answer.milliseconds)}.`;
}

// describeTimeRatio rounds the ratio of two single timings to what they can resolve. It omits that of very short ones.
function describeTimeRatio(milliseconds, baseMilliseconds) {
  const minMilliseconds = 5, ratio = milliseconds / baseMilliseconds;
  if (Math.min(milliseconds, baseMilliseconds) < minMilliseconds) return "";
  const resolution = ratio < 3 ? 0.5 : 1;
  return `, in about ${ratio < 1 ? +ratio.toPrecision(1) : resolution * Math.round(ratio / resolution)}× the time`;
}

// selections lists what a sheet can show: as many classes as it has rows, one class, or any, which a student never learnt.
function selections({ classes: names, student }, rows) {
  const all = range(names.length);
  const groups = range(Math.ceil(all.length / rows)).map(i => all.slice(i * rows, (i + 1) * rows)).filter(group => group.length > 1);
  const title = group => group.length === all.length ? "all" : `${names[group[0]]} to ${names[group.at(-1)]}`;
  return [
    ...groups.map(group => ({ key: `${group[0]}-${group.at(-1)}`, name: title(group), classes: group })),
    ...all.map(y => ({ key: `${y}`, name: `only ${names[y]}`, classes: [y] })),
    ...student ? [] : [{ key: "none", name: "∅, no label", classes: [anyClass] }],
  ];
}
