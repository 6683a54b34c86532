// Times guided sampling in headless Chromium, on one thread. docs/performance.md has the commands and the results.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, extname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { launch } from "puppeteer-core";

const usage = `usage: node compare.js [options] MODEL_FILE DIRECTORY
  DIRECTORY       receives the compiled modules and the graphs
  --python PATH   an interpreter with onnxruntime, to time int8 graphs too
  --graphs LIST   of exported, dynamic and static (default: all that are available)
  --batches LIST  onnxruntime-web's batch sizes, each a divisor of --samples (default 20,100)
  --samples N     in one run (default 100)
  --baseline DIR  time the build of another checkout, in place of onnxruntime-web
  --rounds N      of which the fastest counts, after one to warm up (default 3)
  --prebuilt      reuse the files in DIRECTORY`;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    python: { type: "string" }, graphs: { type: "string" }, batches: { type: "string", default: "20,100" },
    samples: { type: "string", default: "100" },
    baseline: { type: "string" }, rounds: { type: "string", default: "3" }, prebuilt: { type: "boolean" },
  },
});
if (positionals.length !== 2) {
  console.error(usage);
  process.exit(2);
}
const [modelPath, directory] = positionals.map(path => resolve(path)), here = import.meta.dirname;
const graphs = options.baseline ? [] : options.graphs?.split(",") ?? (options.python ? ["exported", "dynamic", "static"] : ["exported"]);

const runCommand = (command, args, { cwd = here, env } = {}) =>
  execFileSync(command, args, { cwd, env: { ...process.env, ...env }, encoding: "utf8" }).trim();

function buildFiles() {
  const buildSampler = (name, cwd) =>
    runCommand("go", ["build", "-o", join(directory, name), join(here, "sampler/main_js.go")], { cwd, env: { GOOS: "js", GOARCH: "wasm" } });
  mkdirSync(directory, { recursive: true });
  copyFileSync(modelPath, join(directory, "model.safetensors"));
  copyFileSync(join(runCommand("go", ["env", "GOROOT"]), "lib/wasm/wasm_exec.js"), join(directory, "wasm_exec.js"));
  buildSampler("current.wasm", here);
  if (options.baseline) return buildSampler("baseline.wasm", options.baseline);
  runCommand("go", ["run", "../../cmd/export-onnx", "-model", modelPath, "-o", join(directory, "exported.onnx")]);
  if (options.python) runCommand(options.python, [join(here, "../peers/patches/onnx_quantize.py"), directory]);
}

async function startServer() {
  const types = { ".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm" };
  const roots = [directory, here, join(here, "node_modules/onnxruntime-web/dist")];
  const server = createServer(({ url }, response) => {
    const name = url.split("?")[0].split("/").at(-1), path = name && roots.map(root => join(root, name)).find(existsSync);
    response.setHeader("Content-Type", types[extname(name)] ?? "text/html");
    response.end(path ? readFileSync(path) : "");
  }).listen(0, "127.0.0.1");
  await once(server.unref(), "listening");
  return `http://127.0.0.1:${server.address().port}/`;
}

function findChromium() {
  const paths = ["chromium", "chromium-browser", "google-chrome"].flatMap(name => process.env.PATH.split(delimiter).map(root => join(root, name)));
  const path = paths.find(existsSync);
  if (!path) throw new Error("there is no chromium on PATH");
  return path;
}

async function measure(page) {
  const callPage = (name, ...args) => page.evaluate(`import("/page.js").then(page => page.${name}(...${JSON.stringify(args)}))`);
  await callPage("addFlowgrad", "flowgrad", "/current.wasm");
  if (options.baseline) await callPage("addFlowgrad", "baseline", "/baseline.wasm");
  for (const graph of graphs) {
    for (const batchSize of options.batches.split(",")) await callPage("addOnnxRuntime", graph, Number(batchSize));
  }
  const results = await callPage("timeVariants"); // during which the browser optimizes the hot functions
  for (let round = 0; round < Number(options.rounds); round++) {
    for (const [i, { milliseconds }] of (await callPage("timeVariants")).entries()) {
      results[i].milliseconds = Math.min(results[i].milliseconds, milliseconds);
    }
  }
  return results;
}

if (!options.prebuilt) buildFiles();
const browserArgs = ["--disable-quic", "--disable-component-update", ...process.getuid?.() === 0 ? ["--no-sandbox"] : []]; // root has no sandbox
const browser = await launch({ executablePath: findChromium(), args: browserArgs, protocolTimeout: 0 });
try {
  const page = await browser.newPage();
  page.on("console", message => console.error(message.text()));
  await page.goto(`${await startServer()}?samples=${options.samples}`);
  const results = await measure(page), fastest = Math.min(...results.map(({ milliseconds }) => milliseconds));
  console.log(await browser.version());
  console.table(Object.fromEntries(results.map(({ name, milliseconds, error }) =>
    [name, { "ms": Math.round(milliseconds), "over the fastest": +(milliseconds / fastest).toFixed(2), "relative error": +error.toPrecision(2) }])));
} finally {
  await browser.close();
}
