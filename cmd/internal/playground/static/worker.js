// Runs the Go engine in a Web Worker. engine/main_js.go describes the messages on its port.

import "./wasm_exec.js";

postMessage("loaded");

onmessage = async ({ data: { module, port } }) => {
  const go = new Go();
  go.exit = code => reportError(new Error(`exit code ${code}`)); // after a panic, or when memory runs out
  globalThis.enginePort = port;
  try {
    await go.run(await WebAssembly.instantiate(module, go.importObject));
  } catch (error) {
    reportError(error);
  }
};
