// Writes graphs with the fixture program, and opens them in the Chromium on PATH.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";

const VIEWPORT = { width: 1200, height: 800 };
const fixture = resolve(process.env.OFFCPU_BUILD ?? "build", "tests/browser/fixture");
const folder = mkdtempSync(join(tmpdir(), "offcpu-browser-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

export function findProgram(...names) {
  const places = (process.env.PATH ?? "").split(delimiter);
  const found = names.flatMap((name) => places.map((place) => join(place, name))).find(existsSync);
  assert.ok(found, `these tests need ${names[0]} on PATH`);
  return found;
}

/** The bytes of one output. */
export function render(format, folded, { counted = "time", caption = ["server", "1 s"] } = {}) {
  return execFileSync(fixture, [format, counted, ...caption], { input: folded, maxBuffer: 1 << 28 });
}

/** The file:// address of one output, which is written only once. */
export function renderToUrl(format, folded, options = {}) {
  const key = createHash("sha1").update(folded).update(JSON.stringify(options)).digest("hex");
  const path = join(folder, `${key}.${format}`);
  if (!existsSync(path)) writeFileSync(path, render(format, folded, options));
  return pathToFileURL(path).href;
}

/** A new tab costs more than most tests do, so tabs are used again. */
const spareTabs = [];
let launched;
let visits = 0;

async function launch() {
  const { chromium } = await import("playwright-core");
  const browser = await chromium.launch({
    // The shell has the same engine, and no windows to draw.
    executablePath: findProgram("chromium-headless-shell", "chromium", "chromium-browser"),
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking"],
  });
  return browser.newContext({ viewport: VIEWPORT, permissions: ["clipboard-read", "clipboard-write"] });
}

async function takeTab() {
  return spareTabs.pop() ?? (await (launched ??= launch())).newPage();
}

async function returnTab(page) {
  await page.removeAllListeners();
  if (page.isClosed()) return;
  await Promise.all([page.mouse.move(0, 0), page.setViewportSize(VIEWPORT), page.emulateMedia({ colorScheme: "light" })]);
  spareTabs.push(page);
}

after(async () => (await launched)?.browser().close());

async function open(test, format, folded, options = {}) {
  // The same address would only reload, and keep its place and its forms.
  const url = `${renderToUrl(format, folded, options)}?${visits++}`;
  const page = await takeTab();
  const trouble = [];
  page.on("request", (request) => request.url().split("#")[0] === url || trouble.push(request.url()));
  page.on("console", (message) => trouble.push(message.text()));
  page.on("pageerror", (error) => trouble.push(error.stack));
  page.on("dialog", (dialog) => {
    trouble.push(dialog.message());
    dialog.dismiss();
  });
  test.after(async () => {
    await returnTab(page);
    assert.deepEqual(trouble, []);
  });
  await page.goto(url);
  return page;
}

/** Returns a function that opens a graph. Its test fails on any request, dialog or console error. */
export function useBrowser() {
  return open;
}
