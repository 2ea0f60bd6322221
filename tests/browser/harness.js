// Writes graphs with the fixture program, and opens them in the Chromium on PATH.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { after, before } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const fixture = resolve(process.env.OFFCPU_BUILD ?? "build", "tests/browser/fixture");

function findChromium() {
  const found = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => [join(folder, "chromium"), join(folder, "chromium-browser")])
    .find(existsSync);
  assert.ok(found, "these tests need chromium on PATH");
  return found;
}

/** The bytes of one output. */
export function render(format, folded, { counted = "time", caption = ["server", "1 s"] } = {}) {
  return execFileSync(fixture, [format, counted, ...caption], { input: folded, maxBuffer: 1 << 28 });
}

/** Returns a function that opens a graph. Its test fails on any request, dialog or console error. */
export function useBrowser() {
  let browser;
  let folder;
  before(async () => {
    folder = mkdtempSync(join(tmpdir(), "offcpu-browser-"));
    browser = await chromium.launch({
      executablePath: findChromium(),
      args: ["--disable-gpu", "--disable-quic", "--disable-background-networking"],
    });
  });
  after(async () => {
    await browser?.close();
    rmSync(folder, { recursive: true });
  });

  return async (test, format, folded, options = {}) => {
    const path = join(folder, `graph.${format}`);
    const url = pathToFileURL(path).href;
    const page = await browser.newPage({ viewport: { width: 1200, height: 800 } });
    const trouble = [];
    page.on("request", (request) => request.url() === url || trouble.push(request.url()));
    page.on("console", (message) => trouble.push(message.text()));
    page.on("pageerror", (error) => trouble.push(error.stack));
    page.on("dialog", (dialog) => {
      trouble.push(dialog.message());
      dialog.dismiss();
    });
    test.after(async () => {
      await page.close();
      assert.deepEqual(trouble, []);
    });
    writeFileSync(path, render(format, folded, options));
    await page.goto(url);
    return page;
  };
}
