// What the tests of the npm package share. The command comes from FSEB_COMMAND or the checkout, the package from FSEB_PACKAGE or
// the checkout's target/npm, and the browser from CHROMIUM or the PATH.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import process from "node:process";
import { gunzipSync } from "node:zlib";

const CRATES = join(import.meta.dirname, "../..");
export const FIXTURES = join(CRATES, "fseb-predict/tests");
export const COMMAND = process.env.FSEB_COMMAND ?? join(CRATES, "../target/release/fseb");
export const PACKAGE = process.env.FSEB_PACKAGE ?? join(CRATES, "../target/npm");
export const PHOTO = join(FIXTURES, "format-1/photo.png");

const onPath = (name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)).find(existsSync);
export const CHROMIUM = process.env.CHROMIUM ?? onPath("chromium");

export const scratch = mkdtempSync(join(tmpdir(), "fseb-test-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

/** These have the columns of every fixture: ordinary values, a later date, a missing value, and unfamiliar ones. */
export const ROWS = [
  { day: "2021-03-04 10:00", shop: "North", size: 1.5, message: "my refund is late", p_cat: 0, p_dog: 1, prediction: 5 },
  { day: "2030-01-01 23:00", shop: "south", size: 8.5, message: "reset the account", p_cat: 0.6, p_dog: 0.4, prediction: 80 },
  { day: "2021-03-04 10:00", shop: "Rare", size: null, message: "rain, song?", p_cat: 0.5, p_dog: 0.5, prediction: 20 },
  { day: "2021-03-04 10:00", shop: "West", size: 5e6, message: "", p_cat: 0.9, p_dog: 0.1, prediction: 40 },
];

export const run = (...line) => execFileSync(COMMAND, line, { encoding: "utf8", stdio: "pipe" });

/** The name of every stored model, of every format. */
export function fixtureNames() {
  const inFormat = (format) => readdirSync(join(FIXTURES, format)).map((name) => `${format}/${name}`);
  const formats = readdirSync(FIXTURES).filter((name) => name.startsWith("format-"));
  return formats.flatMap(inFormat).filter((name) => existsSync(join(FIXTURES, name, "model.json")));
}

/** Copies a stored model to the scratch folder, with its weights unpacked. */
export function fixture(name) {
  const folder = join(scratch, name);
  cpSync(join(FIXTURES, name), folder, { recursive: true });
  const weights = join(folder, "weights.safetensors");
  if (!existsSync(weights)) writeFileSync(weights, gunzipSync(readFileSync(`${weights}.gz`)));
  return folder;
}

/** What the command predicts for the photo or the rows, whichever the model takes. */
export function ofCommand(folder, ...flags) {
  const rows = join(scratch, "rows.jsonl");
  writeFileSync(rows, ROWS.map((row) => JSON.stringify(row)).join("\n"));
  const takesPhotos = JSON.parse(readFileSync(join(folder, "model.json"))).inputs.kind === "photos";
  const printed = run("predict", folder, takesPhotos ? PHOTO : rows, "--format", "jsonl", ...flags);
  return printed.trim().split("\n").map((line) => ({ ...JSON.parse(line), ...(takesPhotos && { path: null }) }));
}

/** The keys must be the same and in the same order. Numbers must be within 0.001, or that share of themselves. */
export function assertSame(found, expected) {
  assert.deepEqual(found.map(Object.keys), expected.map(Object.keys));
  for (const [index, row] of expected.entries()) {
    for (const [key, value] of Object.entries(row)) {
      const message = `row ${index + 1} has the ${key} ${found[index][key]}, and not ${value}`;
      if (typeof value !== "number") assert.deepEqual(found[index][key], value, message);
      else assert.ok(Math.abs(found[index][key] - value) <= 1e-3 * Math.max(1, Math.abs(value)), message);
    }
  }
}
