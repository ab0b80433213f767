// The npm package in Node.js.

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { assertSame, fixture, fixtureNames, FIXTURES, ofCommand, PACKAGE, PHOTO, ROWS, run, scratch } from "./support.js";

const { load } = await import(pathToFileURL(join(PACKAGE, "fseb.js")));

const FILES = ["model.json", "calibration.json", "weights.safetensors"];
const filesOf = (folder) => Object.fromEntries(FILES.map((name) => [name, readFileSync(join(folder, name))]));
const inputsOf = (model) => (model.description.input === "photo" ? [readFileSync(PHOTO)] : ROWS);
/** The package turns a trap into an error with these words. */
const isClean = (error) => error instanceof Error && !error.message.includes("the model stopped");

for (const name of fixtureNames()) {
  test(`${name} predicts as it does in the command`, async () => {
    const folder = fixture(name);
    const model = await load(folder);
    assertSame(model.predict(inputsOf(model)), ofCommand(folder));
  });
}

/** The stored model of text is too old to explain itself. */
function modelOfText(...flags) {
  const words = ["refund", "account", "late", "reset", "bill", "parcel", "help", "today"];
  const line = (_, row) => `${words[row % 2]} ${words[2 + (row % 5)]} ${words[(row >> 3) % 8]},team${row % 2}`;
  const [data, folder] = [join(scratch, "messages.csv"), join(scratch, `messages${flags.length}`)];
  writeFileSync(data, ["message,team", ...Array.from({ length: 80 }, line)].join("\n"));
  const encoder = join(FIXTURES, "../../fseb-models/tests/encoders/bert");
  run("train", data, "--target", "team", "--text", "message", "--model", encoder, "--out", folder, ...flags);
  return folder;
}

test("int8 rounds every value to the step that it gets in the command", async () => {
  const folder = modelOfText("--int8");
  const words = ["refund", "account", "late", "reset", "bill", "parcel", "help"];
  const message = (row) => Array.from({ length: 20 }, (_, place) => words[Math.floor(row / (1 + place)) % 7]).join(" ");
  const rows = Array.from({ length: 1000 }, (_, row) => ({ message: message(row) }));
  const file = join(scratch, "many-messages.jsonl");
  writeFileSync(file, rows.map((row) => JSON.stringify(row)).join("\n"));
  const expected = run("predict", folder, file, "--format", "jsonl").trim().split("\n").map((line) => JSON.parse(line).p_team0);
  const differences = (await load(folder)).predict(rows).map(({ p_team0 }, row) => Math.abs(p_team0 - expected[row]));
  assert.ok(Math.max(...differences) < 1e-5, `the largest difference is ${Math.max(...differences)}`);
});

test("tables and text are explained as in the command, also once they are exported", async () => {
  for (const folder of [fixture("format-3/table"), modelOfText()]) {
    const site = join(scratch, `site-of-${basename(folder)}`);
    run("export", folder, "--format", "web", "--runtime", PACKAGE, "--out", site);
    for (const source of [filesOf(folder), pathToFileURL(site)]) {
      assertSame((await load(source)).predict(ROWS, { explain: true }), ofCommand(folder, "--explain"));
    }
  }
});

test("options are the command's flags, and last for one call", async () => {
  const folder = fixture("format-3/shops");
  const model = await load(folder);
  const flags = ["--coverage", "0.5", "--quantiles", "0.1,0.9", "--max-error", "0.2", "--tolerance", "3"];
  const options = { coverage: 0.5, quantiles: [0.1, 0.9], max_error: 0.2, tolerance: 3 };
  assertSame(model.predict(ROWS, options), ofCommand(folder, ...flags));
  assertSame(model.predict(ROWS), ofCommand(folder));
  assert.match(model.shortfalls({ coverage: 0.999999 })[0], /intervals are unbounded/);

  assert.throws(() => model.predict(ROWS, { maxError: 0.1 }), /unknown field `maxError`/);
  assert.throws(() => model.predict(ROWS, { max_error: NaN }), /options cannot be read/);
  assert.throws(() => model.predict(ROWS, { max_error: 0.1 }), /`max_error` needs `tolerance`/);
});

test("a bad row abstains, and leaves the others alone", async () => {
  const model = await load(fixture("format-2/text"));
  const good = ROWS[0];
  const bad = [null, undefined, 7, "text", [1], ...[Infinity, "many", {}, [2], 10n ** 400n].map((size) => ({ ...good, size }))];
  const [first, ...others] = model.predict([good, ...bad, { ...good, message: "\ud800" }, good]);
  assertSame([{ ...others.pop(), row: 1 }], [first]);
  assert.deepEqual(others.map(({ row, abstain }) => [row, abstain]), others.map((_, index) => [index + 2, true]));
  assert.deepEqual(model.predict([]), []);
  assert.throws(() => model.predict(good), /takes an array/);
  assert.throws(() => model.predict([readFileSync(PHOTO)]), /takes rows/);
});

test("a Date is its time in UTC, and an invalid one is not a missing value", async () => {
  const model = await load(fixture("format-3/shops"));
  const days = ["2021-03-04 10:00", new Date("2021-03-04T10:00Z"), new Date(NaN)];
  const [ofText, ofDate, ofInvalid] = days.map((day) => model.predict([{ ...ROWS[0], day }])[0]);
  assert.deepEqual(ofDate, ofText);
  assert.match(ofInvalid.reason, /^unreadable value in day/);
});

test("a photo that is cut short, or is none, abstains", async () => {
  const model = await load(fixture("format-1/photos"));
  const photo = readFileSync(PHOTO);
  const answers = model.predict([photo.subarray(0, 40), Buffer.from("a letter"), new ArrayBuffer(0), photo]);
  assert.deepEqual(answers.map(({ prediction }) => prediction === null), [true, true, true, false]);
  assert.match(answers[1].reason, /^unreadable/);
  assert.throws(() => model.predict(["photo.png"]), /must be the bytes of its file/);
});

test("a file that is missing, cut short or changed is named", async () => {
  const files = filesOf(fixture("format-3/table"));
  for (const name of FILES) {
    const changed = Buffer.from(files[name]).fill(120, files[name].length - 9);
    for (const bytes of [undefined, Buffer.alloc(0), files[name].subarray(0, 100), changed]) {
      await assert.rejects(load({ ...files, [name]: bytes }), (error) => isClean(error) && error.message.includes(name));
    }
  }
  await assert.rejects(load(join(scratch, "nowhere")), /nowhere/);
});

/** The path of each number in some JSON. Of a list, only the first entries count. */
function numbersIn(value, path = []) {
  if (typeof value === "number") return [path];
  const entries = value && typeof value === "object" ? Object.entries(value) : [];
  return entries.slice(0, Array.isArray(value) ? 2 : undefined).flatMap(([key, inner]) => numbersIn(inner, [...path, key]));
}

for (const name of ["format-3/shops", "format-2/text", "format-2/transformer", "format-1/cnn"]) {
  test(`no wrong number in the description of ${name} stops the module`, async () => {
    const files = filesOf(fixture(name));
    const paths = numbersIn(JSON.parse(files["model.json"])).filter(([part]) => !["summary", "config"].includes(part));
    const stopped = [];
    for (const path of paths) {
      for (const number of [0, 3, 2 ** 31]) {
        const manifest = JSON.parse(files["model.json"]);
        path.slice(0, -1).reduce((value, key) => value[key], manifest)[path.at(-1)] = number;
        const loading = load({ ...files, "model.json": Buffer.from(JSON.stringify(manifest)) });
        const error = await loading.then((model) => void model.predict(inputsOf(model))).catch((error) => error);
        if (error && !isClean(error)) stopped.push(`${path.join(".")} = ${number}: ${error.message}`);
      }
    }
    assert.ok(paths.length > 5);
    assert.deepEqual(stopped, []);
  });
}
