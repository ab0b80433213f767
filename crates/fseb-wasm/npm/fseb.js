// The npm package. `fseb.d.ts` describes it.

import { newInstance } from "./instance.js";

/** @import { Bytes, Description, ModelFiles, Options, Prediction, Row } from "./fseb.js" */
/** @import { Instance, NativeModel, Prepared } from "./instance.js" */

const MODEL_FILES = /** @type {const} */ (["model.json", "calibration.json", "weights.safetensors"]);

/** Node's own modules are not imported, so that a bundler for browsers need not know of them. */
const nodeModule = (/** @type {string} */ name) => /** @type {any} */ (globalThis).process?.getBuiltinModule?.(name);

/** @type {Promise<WebAssembly.Module> | undefined} */
let compiled;

/**
 * @param {URL} url
 * @returns {Promise<Uint8Array<ArrayBuffer>>}
 */
async function read(url) {
  const files = url.protocol === "file:" && nodeModule("node:fs/promises");
  if (files) return files.readFile(url);
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url.href}: the server answered ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

/** Compiles the module once. After a failure, such as that of the network, the next call tries again. */
function compile() {
  compiled ??= read(new URL("./fseb.wasm", import.meta.url))
    .then((bytes) => WebAssembly.compile(bytes))
    .catch((error) => {
      compiled = undefined;
      throw error;
    });
  return compiled;
}

/**
 * @param {string | URL} source The folder of a model, or its `model.json`.
 * @param {string} name
 */
function urlOfFile(source, name) {
  const isPath = typeof source === "string" && !/^(https?|file):/.test(source) && !globalThis.location;
  const url = new URL(isPath ? nodeModule("node:url").pathToFileURL(source) : source, globalThis.location?.href);
  url.pathname = `${url.pathname.replace(/\/(model\.json)?$/, "")}/${name}`;
  return url;
}

/**
 * @param {unknown} value
 * @returns {Uint8Array | undefined}
 */
function bytesOf(value) {
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return value instanceof ArrayBuffer ? new Uint8Array(value) : undefined;
}

/**
 * @param {string | URL | ModelFiles} source
 * @param {keyof ModelFiles} name
 */
async function fileOf(source, name) {
  if (typeof source === "string" || source instanceof URL) return read(urlOfFile(source, name));
  const bytes = bytesOf(source?.[name]);
  if (!bytes) throw new TypeError(`give the URL of a model, or the bytes of its files; those of ${name} are missing`);
  return bytes;
}

/**
 * JSON would turn an infinite number or an invalid date into a missing value, and it refuses a `BigInt`. As text, each is read
 * for what it is.
 * @this {Record<string, unknown>}
 * @param {string} key
 * @param {unknown} value
 */
function asCell(key, value) {
  const given = this[key];
  const isLost = given === Infinity || given === -Infinity || (given instanceof Date && value === null);
  return isLost || typeof given === "bigint" ? String(given) : value;
}

/** Each model has an instance of the module to itself, so one that fails cannot harm another. */
class Model {
  #instance;
  /** @type {NativeModel} */
  #native;
  /** @type {Error | undefined} */
  #failure;
  /** @type {{options: string, prepared: Prepared} | undefined} A bound on errors takes time to prepare, so the last is kept. */
  #last;

  /**
   * @param {Instance} instance
   * @param {Uint8Array[]} files
   */
  constructor(instance, [manifest, calibration, weights]) {
    this.#instance = instance;
    this.#native = this.#guarded(() => new instance.Model(manifest, calibration, weights));
    /** @type {Description} */
    this.description = JSON.parse(this.#guarded(() => this.#native.describe()));
  }

  /**
   * @param {readonly (Row | Bytes)[]} inputs
   * @param {Options} options
   * @returns {Prediction[]}
   */
  predict(inputs, options = {}) {
    if (!Array.isArray(inputs)) throw new TypeError("predict takes an array of rows or photos");
    const prepared = this.#prepared(options);
    if (this.description.input === "photo") {
      const photos = Array.from(inputs, bytesOf);
      const predictOne = (/** @type {Uint8Array | undefined} */ photo) => {
        if (!photo) throw new TypeError("a photo must be the bytes of its file, such as a Uint8Array");
        return JSON.parse(this.#guarded(() => prepared.predict_photo(photo)))[0];
      };
      return photos.map(predictOne);
    }
    if (inputs.some(bytesOf)) throw new TypeError("this model takes rows, and not photos");
    const rows = JSON.stringify(inputs, asCell);
    return JSON.parse(this.#guarded(() => prepared.predict_rows(rows)));
  }

  /** @param {Options} options */
  shortfalls(options = {}) {
    const prepared = this.#prepared(options);
    return this.#guarded(() => prepared.shortfalls());
  }

  /** @param {Options} given */
  #prepared(given) {
    // JSON would turn a number that is not finite into `null`, which means the default.
    const options = JSON.stringify(given, (_, value) => (typeof value === "number" && !isFinite(value) ? String(value) : value));
    if (this.#last?.options !== options) {
      const prepared = this.#guarded(() => this.#native.prepare(options));
      this.#last?.prepared.free();
      this.#last = { options, prepared };
    }
    return this.#last.prepared;
  }

  /**
   * If the module stops in the midst of its work, its memory is in no known state, and it is not called again.
   * @template Result
   * @param {() => Result} call
   * @returns {Result}
   */
  #guarded(call) {
    if (this.#failure) throw this.#failure;
    try {
      return call();
    } catch (error) {
      if (!(error instanceof WebAssembly.RuntimeError)) throw error;
      const cause = this.#instance.panic_message() ?? "it ran out of memory";
      this.#failure = new Error(`the model stopped, and must be loaded again: ${cause}`);
      throw this.#failure;
    }
  }
}

/** @type {typeof import("./fseb.js").load} */
export async function load(source) {
  const [module, files] = await Promise.all([compile(), Promise.all(MODEL_FILES.map((name) => fileOf(source, name)))]);
  const instance = newInstance();
  await instance({ module_or_path: module });
  return new Model(instance, files);
}
