// The served page in a real browser.

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { execFileSync, spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

import { CHROMIUM, COMMAND, FIXTURES, scratch as folder } from "../../fseb-wasm/tests/support.js";

const browser = await chromium.launch({ executablePath: CHROMIUM });
after(() => browser.close());

// A customer leaves more often in the first months, and the name of the plan is markup.
const model = join(folder, "model");
const customer = (row) => {
  const months = (row * 37) % 72;
  return `${months},${20 + ((row * 53) % 80)},${row % 2 ? "<b>gold</b>" : "basic"},${months < (row * 29) % 61 ? "Yes" : "No"}`;
};
const rows = Array.from({ length: 400 }, (_, row) => customer(row));
writeFileSync(join(folder, "table.csv"), `months,bill,plan,leaves\n${rows.join("\n")}\n`);
execFileSync(COMMAND, ["train", join(folder, "table.csv"), "--target", "leaves", "--out", model], { stdio: "pipe" });

/** Serves a model until the test ends, and opens its page. */
async function open(context, ...flags) {
  const server = spawn(COMMAND, ["serve", "--port", "0", ...flags]);
  context.after(() => server.kill("SIGKILL"));
  for await (const line of createInterface(server.stderr)) {
    if (!line.startsWith("listening on ")) continue;
    const page = await browser.newPage({ viewport: { width: 390, height: 800 } });
    await page.goto(line.split(" ").at(-1));
    return page;
  }
  throw new Error("the server did not start");
}

const answerOf = (page) => page.locator("#result:not(.stale):not(:empty)").innerText();

async function predict(page, fields) {
  for (const [name, value] of Object.entries(fields)) await page.getByLabel(name).fill(value);
  await page.getByRole("button").click();
  return answerOf(page);
}

async function upload(page, buffer) {
  await page.locator("#file").setInputFiles({ name: "photo.png", mimeType: "image/png", buffer });
  return answerOf(page);
}

test("a number that cannot be read marks its field, and gets no answer", async (context) => {
  const page = await open(context, model);
  for (const bill of ["1.5k", "seventy", "7 0"]) {
    assert.equal(await predict(page, { months: "10", bill }), "No prediction: please correct bill.", bill);
    assert.equal(await page.getByLabel("bill").getAttribute("aria-invalid"), "true");
    assert.equal(await page.getByLabel("months").getAttribute("aria-invalid"), "false");
  }
  const withComma = await predict(page, { months: "70", bill: "70,7" });
  assert.match(withComma, /^Prediction: No/);
  assert.equal(await predict(page, { bill: "70.7" }), withComma);
  assert.equal(await page.getByLabel("bill").getAttribute("aria-invalid"), "false");
});

test("a value that is missing or out of range is named, and gets no promise", async (context) => {
  const page = await open(context, model);
  assert.match(await predict(page, { months: "10", bill: "unknown" }), /Taken as missing: bill\./);
  const answer = await predict(page, { months: "-2", bill: "70" });
  assert.match(answer, /^The model abstains.*Outside the range of training: months \(0 to 75\)/s);
  assert.doesNotMatch(answer, /%|in 100/);
});

test("the coverage does not read as a confidence, and a cost is explained", async (context) => {
  const page = await open(context, model, "--cost", "Yes=999", "--abstain-rate", "0");
  await page.getByLabel("plan").selectOption("<b>gold</b>");
  const answer = await predict(page, { months: "42", bill: "70" });
  assert.match(answer, /^Prediction: Yes.*No is likelier, but Yes is the safer answer/s);
  assert.match(answer, /about 10 in 100 such lists miss the true class/);
  assert.equal(await page.locator("b").count(), 0);
});

test("an answer to other input is marked, and the fields outlast a visit elsewhere", async (context) => {
  const page = await open(context, model);
  await predict(page, { months: "10", bill: "70" });
  await page.getByLabel("months").fill("60");
  assert.equal(await page.locator("#result.stale").count(), 1);
  assert.match(await page.getByRole("status").innerText(), /The input has changed/);

  const held = new Promise((resolve) => page.route("**/predict*", resolve));
  await page.getByRole("button").click();
  assert.match(await page.getByRole("status").innerText(), /Waiting/);
  await (await held).abort();
  assert.equal(await answerOf(page), "No prediction: the server did not answer.");

  await page.getByRole("link").click();
  await page.goBack();
  assert.equal(await page.getByLabel("months").inputValue(), "60");
});

test("several tags are listed, and so is the lack of any", async (context) => {
  const page = await open(context, join(FIXTURES, "format-3/tags"), "--abstain-rate", "0");
  await page.getByLabel("shop").selectOption("North");
  const answer = await predict(page, { size: "90" });
  assert.match(answer, /^Prediction: big, northern\n.*no tag is wrong or missing is (9\d|100)\..*such lists miss a true tag/s);
  await page.getByLabel("shop").selectOption("South");
  assert.match(await predict(page, { size: "10" }), /^Prediction: no tag\n/);
});

test("an off-topic text gets no promise", async (context) => {
  const page = await open(context, join(FIXTURES, "format-2/text"));
  const answer = await predict(page, { size: "7", message: "rain song pizza joke" });
  assert.match(answer, /^The model abstains/);
  assert.doesNotMatch(answer, /90|in 100/);
});

test("what is no photo, or too large a one, gets plain words", async (context) => {
  const page = await open(context, join(FIXTURES, "format-1/photos"), "--max-body-bytes", "2000000");
  assert.match(await upload(page, Buffer.from("a letter")), /must be a photo.*it is not a JPEG/);
  assert.match(await upload(page, Buffer.alloc(3e6)), /the photo is too large, as the server takes up to 2 MB/);
  assert.match(await upload(page, readFileSync(join(FIXTURES, "format-1/photo.png"))), /^(Prediction|The model abstains)/);
});

test("a table of the report says so if, and only if, it goes on past the screen", async () => {
  for (const width of [390, 1280]) {
    const page = await browser.newPage({ viewport: { width, height: 800 } });
    await page.goto(pathToFileURL(join(model, "report.html")).href);
    const tables = await page.locator("div:has(> table)").evaluateAll((boxes) =>
      boxes.map((box) => ({ isCut: box.scrollWidth > box.clientWidth, saysSo: box.innerText.includes("Scroll sideways") })),
    );
    assert.ok(tables.every(({ isCut, saysSo }) => isCut === saysSo), JSON.stringify(tables));
    assert.ok(width > 390 || tables.some(({ isCut }) => isCut));
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
  }
});
