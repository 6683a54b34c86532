// Talking to the server.

import { refresh } from "./state.js";
import { request } from "./transport.js";

const silence = { error: "the server does not respond; resume or restart it, and this page will reconnect", passing: true };
const pulse = 1000; // ms between two looks at the server
const maxRetryDelay = 30; // in polls of the server
const errorRetentionMs = 500; // for which an error stays while a different request is pending, so that it does not flash

export const server = {
  setup: null, // what it serves, as last heard
  problem: null, // while it does not answer
  looks: 0, // that it has answered
};

// call resolves to an answer, or to a problem, which has the field error.
async function call(path, options) {
  try {
    return await request(path, options);
  } catch {
    return silence;
  }
}

// follow keeps looking at the server while the page is in sight, to notice that it has stopped or restarted.
export async function follow() {
  if (!document.hidden || !server.setup) {
    const reply = await call("setup");
    server.problem = reply.error ? reply : null;
    if (!reply.error) server.looks++;
    if (!reply.error && reply.started !== server.setup?.started) server.setup = reply;
    refresh();
  }
  setTimeout(follow, pulse);
}

let held = false; // a key or a pointer is down
for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => held = true, true);
for (const type of ["pointerup", "pointercancel", "keyup", "blur"]) {
  addEventListener(type, () => {
    held = false;
    refresh();
  });
}

// A Line asks one question at a time and remembers only the latest, so a fast drag builds no queue.
export class Line {
  answer = null; // the last good one
  question = null; // that it answers
  #path; #wanted; #flight;
  #retryDelay = 1; // in polls of the server; it doubles with each successive transient error
  #last = {}; // the last reply's question and problem, and the server at that time

  constructor(path) { this.#path = path; }

  get #settled() {
    const { body, problem, setup, looks } = this.#last;
    return body === this.#wanted && setup === server.setup && !(problem?.passing && server.looks >= looks + this.#retryDelay);
  }

  // problem is the error of the last response. It stays during a retry, and briefly during a different request.
  get problem() { return server.problem ?? this.#last.problem ?? null; }

  get waiting() { return !server.problem && !this.#settled; }

  get fresh() { return !this.waiting && !this.problem; }

  // ask abandons an older question. But during a drag, or if patient, that may finish, or nothing
  // would show until the movement stopped.
  ask(question, patient = held) {
    this.#wanted = JSON.stringify(question);
    if (this.#flight?.body !== this.#wanted && !patient || server.problem) this.drop();
    if (!this.#flight && this.waiting) this.#send(this.#wanted);
  }

  drop() {
    this.#flight?.controller.abort();
    this.#flight = null;
  }

  async #send(body) {
    const { controller: { signal } } = this.#flight = { body, controller: new AbortController() }, { setup } = server;
    const isRetry = body === this.#last.body, errorTimer = isRetry ? null : setTimeout(() => this.#clearError(), errorRetentionMs);
    const reply = await call(this.#path, { body, signal });
    clearTimeout(errorTimer);
    if (signal.aborted) return;
    this.#flight = null;
    this.#retryDelay = isRetry && reply.passing ? Math.min(2 * this.#retryDelay, maxRetryDelay) : 1;
    this.#last = { body, problem: reply.error ? reply : null, setup, looks: server.looks };
    if (reply === silence) server.problem = silence;
    if (!reply.error) [this.answer, this.question] = [reply, JSON.parse(body)];
    refresh();
  }

  #clearError() {
    if (!this.#last.problem) return;
    this.#last = {};
    refresh();
  }
}

// describeError returns an error's message, and says if the request will be retried.
export const describeError = error => error.passing && error !== silence ? `${error.error}; retrying` : error.error;

export function describeCost({ evaluations, classifierEvaluations, milliseconds }, samples) {
  const count = n => +n.toFixed(1), classifier = classifierEvaluations ? ` + ${count(classifierEvaluations)} of the classifier` : "";
  return `${count(evaluations)} evaluation${evaluations === 1 ? "" : "s"}${classifier} each · ${Math.round(milliseconds)} ms for ${samples}`;
}

export function bytes(base64) {
  const text = atob(base64), result = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) result[i] = text.charCodeAt(i);
  return result;
}
