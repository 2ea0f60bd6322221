import assert from "node:assert/strict";
import { test } from "node:test";
import { click, colourAt, crumbs, hover, paletteColour, pointedName, ROW_PX } from "./canvas.js";
import { useBrowser } from "./harness.js";
import { CHANGED, HOSTILE, HOSTILE_NAMES } from "./profiles.js";

const open = useBrowser();
const lastRow = (page) => page.locator("#tooltip tr:last-child td").allTextContents();

test("the page colours frames by growth, in both themes", async (t) => {
  const page = await open(t, "diff.html", CHANGED);
  const expected = { "shrank-3": 0.15, "neutral-0": 0.45, "grew-3": 0.65, "grew-2": 0.95 };
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    await page.reload();
    for (const [name, across] of Object.entries(expected))
      assert.equal(await colourAt(page, across, 3 * ROW_PX + 2), await paletteColour(page, name));
  }
  assert.equal(await page.locator("#kinds li").count(), 7);
});

test("a caller's band shows changes that cancel out", async (t) => {
  const page = await open(t, "diff.html", "a;new;[running] 0 500\na;old;[running] 500 0\n");
  assert.equal(await colourAt(page, 0.5, ROW_PX + 2), await paletteColour(page, "neutral-0"));
  assert.equal(await colourAt(page, 0.25, 2 * ROW_PX - 2), await paletteColour(page, "shrank-3"));
  assert.equal(await colourAt(page, 0.75, 2 * ROW_PX - 2), await paletteColour(page, "grew-3"));
});

test("totals, tooltips and search give both sides", async (t) => {
  const page = await open(t, "diff.html", CHANGED);
  assert.deepEqual(await page.locator("#states li").allTextContents(), [
    "all +150 ms 650 ms → 800 ms",
    "running -200 ms 500 ms → 300 ms",
    "sleeping +350 ms 150 ms → 500 ms",
  ]);
  await hover(page, 0.6, 3);
  assert.deepEqual(await lastRow(page), ["sleeping", "0", "200 ms", "+200 ms", "new"]);
  await hover(page, 0.9, 3);
  assert.deepEqual(await lastRow(page), ["sleeping", "150 ms", "300 ms", "+150 ms", "+100%"]);
  await page.fill("#search", "query|read");
  assert.equal(await page.textContent("#matched"), "Matched 150 ms → 500 ms (+233%) · 23% of before, 63% of after");
});

test("a click zooms into a stack that is gone", async (t) => {
  const page = await open(t, "diff.html", CHANGED);
  await click(page, 0.1, 3);
  assert.deepEqual(await crumbs(page), ["all", "worker", "serve", "cache"]);
  await hover(page, 0.9, 3);
  assert.deepEqual(await lastRow(page), ["running", "200 ms", "0", "-200 ms", "gone"]);
});

test("names stay text", async (t) => {
  const page = await open(t, "diff.html", HOSTILE.replaceAll("\n", " 0\n"));
  await hover(page, 0.01, 1);
  assert.ok(HOSTILE_NAMES.includes(await pointedName(page)));
});

test("the SVG draws what is gone as wide as what is new, and zooms into it", async (t) => {
  const page = await open(t, "diff.svg", CHANGED);
  const frame = (name) =>
    page.locator("#frames > svg", { has: page.locator("title", { hasText: new RegExp(`^${name}\\n`) }) });
  assert.equal(await frame("cache").getAttribute("width"), await frame("query").getAttribute("width"));
  assert.match(await frame("cache").locator("title").textContent(), /200 ms → 0, -200 ms \(gone\)/);
  await frame("cache").locator("text").click();
  assert.equal(await frame("cache").getAttribute("width"), "1167");
  assert.ok(await frame("query").isHidden());
});
