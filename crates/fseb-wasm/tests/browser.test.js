// The npm package and the exported page, in a real browser and from a plain file server.

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { once } from "node:events";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

import { assertSame, CHROMIUM, fixture, fixtureNames, ofCommand, PACKAGE, PHOTO, ROWS, run, scratch } from "./support.js";

const TYPES = { ".html": "text/html", ".js": "text/javascript" };
const server = createServer((request, response) => {
  const headers = { "content-type": TYPES[extname(request.url)] ?? "application/octet-stream" };
  readFile(join(scratch, request.url)).then(
    (bytes) => response.writeHead(200, headers).end(bytes),
    () => response.writeHead(404).end(),
  );
});
await once(server.listen(0, "127.0.0.1"), "listening");
const origin = `http://127.0.0.1:${server.address().port}`;
const browser = await chromium.launch({ executablePath: CHROMIUM });
after(async () => {
  await browser.close();
  server.close();
});

test("every stored model predicts as it does in the command", async () => {
  cpSync(PACKAGE, join(scratch, "package"), { recursive: true });
  writeFileSync(join(scratch, "empty.html"), "");
  const page = await browser.newPage();
  await page.goto(`${origin}/empty.html`);
  const predict = async ({ name, rows, photo }) => {
    const model = await (await import("/package/fseb.js")).load(name);
    return model.predict(model.description.input === "photo" ? [new Uint8Array(photo)] : rows);
  };
  for (const name of fixtureNames()) {
    const expected = ofCommand(fixture(name));
    assertSame(await page.evaluate(predict, { name, rows: ROWS, photo: [...readFileSync(PHOTO)] }), expected);
  }
});

function exportSite(name, site = `sites/${name}`) {
  run("export", fixture(name), "--format", "web", "--runtime", PACKAGE, "--out", join(scratch, site));
  return site;
}

/** Opens the page of a model. `requests` gets all that the page or its worker asks for once the model has loaded. */
async function open(name) {
  const context = await browser.newContext();
  const page = await context.newPage();
  await page.goto(`${origin}/${exportSite(name)}/index.html`);
  await page.locator("#form:visible, #drop:visible").waitFor();
  const requests = [];
  context.on("request", (request) => request.url().startsWith("blob:") || requests.push(request.url()));
  server.on("request", (request) => requests.push(request.url));
  return { page, requests };
}

const answerOf = (page) => page.locator("#result:not(.stale):not(:empty)").innerText();

function assertShows(shown, expected) {
  const prediction = typeof expected.prediction === "number" ? expected.prediction.toPrecision(5).slice(0, 4) : expected.prediction;
  const heading = expected.abstain ? "The model abstains" : `Prediction: ${prediction.replaceAll("|", ", ") || "no tag"}`;
  assert.ok(shown.startsWith(heading), `${shown} does not begin with ${heading}`);
}

for (const name of ["format-3/table", "format-2/embedded", "format-3/tags", "format-2/text"]) {
  test(`the page of ${name} answers without a request`, async () => {
    const { page, requests } = await open(name);
    for (const [column, value] of Object.entries(ROWS[0])) {
      const field = page.getByLabel(new RegExp(`^${column}`));
      if (!(await field.count())) continue;
      await (column === "shop" ? field.selectOption(value) : field.fill(String(value)));
    }
    await page.getByRole("button").click();
    assertShows(await answerOf(page), ofCommand(fixture(name))[0]);
    assert.deepEqual(requests, []);
  });
}

test("the page of a model of photos answers without a request, and refuses what is no photo", async () => {
  const { page, requests } = await open("format-2/transformer");
  const upload = (buffer) => page.locator("#file").setInputFiles({ name: "photo.png", mimeType: "image/png", buffer });
  await upload(Buffer.from("a letter"));
  assert.match(await answerOf(page), /^No prediction: unreadable/);
  await upload(readFileSync(PHOTO));
  assertShows(await answerOf(page), ofCommand(fixture("format-2/transformer"))[0]);
  assert.deepEqual(requests, []);
});

test("a page says why it has no model", async () => {
  const site = exportSite("format-3/table", "damaged");
  const page = await browser.newPage();
  await page.goto(pathToFileURL(join(scratch, site, "index.html")).href);
  assert.match(await answerOf(page), /Serve this folder/);
  writeFileSync(join(scratch, site, "weights.safetensors"), "");
  await page.goto(`${origin}/${site}/index.html`);
  assert.match(await answerOf(page), /^The model cannot run: weights\.safetensors/);
});
