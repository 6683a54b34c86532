// The static site's transport, which replaces the server's: requests go to the Go engine in Web Workers.

import { fetchBlob, loadAssets, stallTimeout } from "./download.js";

// memoize caches the promise that load returns, unless it rejects.
function memoize(load) {
  let promise;
  return () => promise ??= load().catch(error => {
    promise = null;
    throw error;
  });
}

const getManifest = memoize(async () => JSON.parse(await (await fetchBlob("playground.json", { cache: "no-cache" })).text()));

const getModule = memoize(async () => {
  if (!globalThis.WebAssembly) throw new Error("this browser has WebAssembly turned off");
  const [module] = await loadAssets("the engine", [(await getManifest()).engine], async blob =>
    WebAssembly.compile(await new Response(blob.stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer()));
  return module;
});

const getModels = memoize(async () =>
  loadAssets("the model", (await getManifest()).models, async (blob, name) => ({ name, bytes: new Uint8Array(await blob.arrayBuffer()) })));

const createScriptURL = () => new URL("worker.js", import.meta.url).href;
const workerURL = globalThis.trustedTypes?.createPolicy("worker", { createScriptURL }).createScriptURL("") ?? createScriptURL();

// An Engine is one worker. It starts at the first request, and again after a crash.
class Engine {
  #pending = new Map(); // {resolve, reject} by request ID
  #nextID = 0;
  #port = null;
  #hasModels = false;

  get pendingCount() { return this.#pending.size; }

  call(module, { path, body, models }, signal) {
    signal?.throwIfAborted();
    const port = this.#port ??= this.#startWorker(module), id = this.#nextID++, { promise, resolve, reject } = Promise.withResolvers();
    this.#pending.set(id, { resolve, reject });
    port.postMessage({ id, path, body, models: this.#hasModels ? null : models });
    this.#hasModels ||= Boolean(models);
    signal?.addEventListener("abort", () => {
      if (this.#pending.delete(id)) port.postMessage({ id });
    });
    return promise;
  }

  #startWorker(module) {
    const worker = new Worker(workerURL, { type: "module" }), { port1, port2 } = new MessageChannel();
    worker.postMessage({ module, port: port2 }, [port2]);
    port1.onmessage = ({ data: { id, response } }) => {
      this.#pending.get(id)?.resolve(response);
      this.#pending.delete(id);
    };
    const stop = cause => {
      clearTimeout(startTimer);
      worker.onerror = null;
      worker.terminate();
      for (const { reject } of this.#pending.values()) reject(new Error(`the engine stopped: ${cause}`));
      this.#pending.clear();
      this.#port = null;
      this.#hasModels = false;
    };
    const startTimer = setTimeout(stop, stallTimeout, `worker.js did not load in ${stallTimeout / 1000} s`);
    worker.onmessage = () => clearTimeout(startTimer);
    worker.onerror = event => stop(event.message ?? "cannot load worker.js");
    return port1;
  }
}

// Digits samples two grids, so a second worker keeps a student from waiting for its teacher.
// Other requests stay on the first, which caches the models that Plane has trained.
const engines = [new Engine(), new Engine()];
const selectEngine = path => path === "digits" && engines[1].pendingCount < engines[0].pendingCount ? engines[1] : engines[0];

async function callEngine(path, body, signal) {
  if (path === "setup") return (await getManifest()).setup;
  const [module, models] = await Promise.all([getModule(), path === "digits" ? getModels() : null]);
  return JSON.parse(await selectEngine(path).call(module, { path, body, models }, signal));
}

// request resolves to the API's response or to a retryable error, and rejects as soon as signal aborts.
export function request(path, { body, signal } = {}) {
  return new Promise((resolve, reject) => {
    signal?.addEventListener("abort", () => reject(signal.reason));
    callEngine(path, body, signal).then(resolve, error => resolve({ error: error.message, passing: true }));
  });
}
