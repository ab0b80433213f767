// Times one prediction at a time in WebAssembly, on one thread, and for text sets it against onnxruntime-web.
//
//     node benchmarks/wasm_latency.js MODEL ROWS.jsonl [ENCODER.onnx TOKENS.json]
//
// The npm package is taken from target/npm. `python benchmarks/wasm_peer.py` writes the last two files, and onnxruntime-web must
// then be installed: `npm install --no-save onnxruntime-web`. The peer runs only the encoder, and fseb also tokenises,
// classifies, measures the distance from the training texts and calibrates.

import { readFileSync } from "node:fs";
import process from "node:process";

const ROUNDS = 5;
const [folder, rowsFile, encoderFile, tokensFile] = process.argv.slice(2);

/** @param {number[]} values */
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/**
 * The mean time of a call, in milliseconds.
 * @param {(index: number) => unknown} call
 * @param {number} count
 */
async function time(call, count) {
  const start = performance.now();
  for (let index = 0; index < count; index++) await call(index);
  return (performance.now() - start) / count;
}

/** @returns {Promise<(index: number) => unknown>} */
async function loadPeer() {
  const name = "onnxruntime-web";
  const runtime = await import(name);
  runtime.env.wasm.numThreads = 1;
  const session = await runtime.InferenceSession.create(readFileSync(encoderFile));
  /** @type {number[][]} */
  const sentences = JSON.parse(readFileSync(tokensFile, "utf8"));
  const tensor = (/** @type {number[]} */ values) => new runtime.Tensor("int64", values.map(BigInt), [1, values.length]);
  const [tokens, mask] = session.inputNames;
  const inputs = sentences.map((ids) => ({ [tokens]: tensor(ids), [mask]: tensor(ids.map(() => 1)) }));
  return (index) => session.run(inputs[index]);
}

/** @type {typeof import("../crates/fseb-wasm/npm/fseb.js")} */
const { load } = await import(new URL("../target/npm/fseb.js", import.meta.url).href);
const rows = readFileSync(rowsFile, "utf8").trim().split("\n").map((line) => JSON.parse(line));
const model = await load(folder);
const peer = encoderFile ? await loadPeer() : undefined;

const rounds = [];
// The first round lets the engine optimise both modules, and does not count.
for (let round = 0; round <= ROUNDS; round++) {
  const own = await time((index) => model.predict([rows[index]]), rows.length);
  rounds.push({ own, ofPeer: peer ? await time(peer, rows.length) : NaN });
}
const counted = rounds.slice(1);
console.log(`fseb: ${median(counted.map(({ own }) => own)).toFixed(2)} ms a row`);
if (peer) {
  console.log(`onnxruntime-web: ${median(counted.map(({ ofPeer }) => ofPeer)).toFixed(2)} ms a row`);
  console.log(`fseb ÷ onnxruntime-web: ${median(counted.map(({ own, ofPeer }) => own / ofPeer)).toFixed(2)}`);
}
