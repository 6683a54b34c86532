// The browser's half of compare.js. A variant is {name, run}, where run resolves to the samples of the shared noise.

const sampleCount = Number(new URLSearchParams(location.search).get("samples")), guidanceWeight = 2;
const variants = [];
let noise, modelShape, reference;

const fetchBytes = async path => (await fetch(path)).bytes();

// addFlowgrad adds the precisions of one build of ./sampler.
export async function addFlowgrad(name, modulePath) {
  await import("/wasm_exec.js");
  const go = new globalThis.Go();
  globalThis.modelBytes = await fetchBytes("/model.safetensors");
  go.run((await WebAssembly.instantiate(await fetchBytes(modulePath), go.importObject)).instance);
  const { sample } = globalThis;
  modelShape = globalThis.modelShape;
  noise ??= Float32Array.from({ length: sampleCount * modelShape.dim }, () =>
    Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random()));
  const precisions = new Map([true, false].map(isQuantized => [sample(new Uint8Array(4 * modelShape.dim), 1, guidanceWeight, isQuantized), isQuantized]));
  for (const [precision, isQuantized] of [...precisions].reverse()) {
    variants.push({
      name: `${name}, ${precision}`,
      run() {
        const samples = noise.slice();
        sample(new Uint8Array(samples.buffer), sampleCount, guidanceWeight, isQuantized);
        return samples;
      },
    });
  }
}

// addOnnxRuntime adds a graph with a fixed batch size. Small batches keep the activations in the cache.
export async function addOnnxRuntime(graph, batchSize) {
  const { env, InferenceSession, Tensor } = await import("/ort.wasm.min.mjs"), { dim, classCount } = modelShape;
  env.wasm.numThreads = 1;
  const session = await InferenceSession.create(`/${graph}.onnx`, { graphOptimizationLevel: "all", freeDimensionOverrides: { n: batchSize } });
  variants.push({
    name: `onnxruntime-web, ${graph}, batches of ${batchSize}`,
    async run() {
      const samples = new Float32Array(noise.length);
      for (let first = 0; first < sampleCount; first += batchSize) {
        const outputs = await session.run({
          noise: new Tensor(noise.subarray(first * dim, (first + batchSize) * dim), [batchSize, dim]),
          labels: new Tensor(BigInt64Array.from({ length: batchSize }, (_, i) => BigInt((first + i) % classCount))),
          w: new Tensor(Float32Array.of(guidanceWeight), []),
        });
        samples.set(outputs.samples.data, first * dim);
      }
      return samples;
    },
  });
}

// timeVariants runs each variant once. Errors are relative to the first variant's samples, in the Euclidean norm.
export async function timeVariants() {
  const results = [], sumSquares = values => values.reduce((sum, value) => sum + value * value, 0);
  for (const { name, run } of variants) {
    const start = performance.now(), samples = await run(), milliseconds = performance.now() - start;
    reference ??= samples;
    results.push({ name, milliseconds, error: Math.sqrt(sumSquares(samples.map((value, i) => value - reference[i])) / sumSquares(reference)) });
  }
  return results;
}
