// A sheet of images in the Digits view.

import { bytes, describeCost, Line } from "./api.js";
import { playing, time } from "./controls.js";
import { $, html, markStale, redraw, say } from "./dom.js";

export const anyClass = -1;

export class Sheet {
  line = new Line("digits");
  #figure; #title;
  #order; // the last one, as text
  #still; // the only time at which that has been seen, or null
  #model; // that made the answer

  // title turns a question and the model into a heading.
  constructor(figure, title) {
    figure.append($("sheet").content.cloneNode(true));
    [this.#figure, this.#title] = [figure, title];
  }

  get playable() { return this.#figure.classList.contains("failed") || Boolean(this.line.question?.trajectory); }

  // ask wants one frame of a new order, and its whole trajectory only once the time moves.
  ask(order) {
    const text = JSON.stringify(order);
    if (text !== this.#order) [this.#order, this.#still] = [text, time()];
    if (playing() || time() !== this.#still) this.#still = null;
    this.line.ask(this.#still === null ? { ...order, trajectory: true } : { ...order, time: time() });
  }

  // draw marks the sheet as stale if it waits, if it has failed, or if there is a mistake in the controls.
  draw(model, columns, mistake) {
    const { answer, question, problem, waiting, fresh } = this.line, part = selector => this.#figure.querySelector(selector);
    markStale(this.#figure, waiting, Boolean(problem ?? mistake));
    if (fresh) this.#model = model;
    if (!answer || this.#model !== model) return; // a restart may have changed the size of an image

    const distances = answer.times.map(t => Math.abs(t - time())), frame = distances.indexOf(Math.min(...distances));
    redraw(part("canvas"), [answer, frame], canvas => {
      const rows = question.labels.length / columns, t = answer.times[frame];
      paint(canvas, bytes(answer.frames[frame]), model, rows, columns);
      say(part("h2"), canvas.ariaLabel = this.#title(question, model) + (t < 1 ? `, t = ${t.toFixed(2)}` : ""));
      part("ol").replaceChildren(...question.labels.slice(0, rows).map(y => {
        const name = y === anyClass ? "∅" : model.classes[y];
        return html("li", { title: name }, name);
      }));
      part("figcaption").textContent = describeCost(answer, question.labels.length);
    });
  }
}

// paint lays out grey or RGB images down the columns of a canvas.
function paint(canvas, pixels, { width, height, channels }, rows, columns) {
  const image = new ImageData(columns * width, rows * height), { data } = image, toNextColour = channels === 3 ? 1 : 0;
  for (let i = 0, from = 0; i < rows * columns; i++) {
    for (let y = 0; y < height; y++) {
      let to = 4 * ((i % rows * height + y) * image.width + Math.floor(i / rows) * width);
      for (let x = 0; x < width; x++, from += channels) {
        data[to++] = pixels[from];
        data[to++] = pixels[from + toNextColour];
        data[to++] = pixels[from + 2 * toNextColour];
        data[to++] = 255;
      }
    }
  }
  [canvas.width, canvas.height] = [image.width, image.height];
  canvas.getContext("2d").putImageData(image, 0, 0);
}
