// The types of `instance.js`, which `cargo xtask dist wasm` generates from `../src/lib.rs`.

export interface Prepared {
  shortfalls(): string[];
  predict_rows(rows: string): string;
  predict_photo(file: Uint8Array): string;
  free(): void;
}

export interface NativeModel {
  describe(): string;
  prepare(options: string): Prepared;
}

export interface Instance {
  /** Instantiates the module. It must have finished before anything else is used. */
  (options: { module_or_path: WebAssembly.Module }): Promise<unknown>;
  Model: new (manifest: Uint8Array, calibration: Uint8Array, weights: Uint8Array) => NativeModel;
  panic_message(): string | undefined;
}

export function newInstance(): Instance;
