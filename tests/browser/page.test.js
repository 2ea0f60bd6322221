import assert from "node:assert/strict";
import { test } from "node:test";
import { fitName } from "../../src/export/web/assets/names.js";
import { click, colourAt, crumbs, hover, paletteColour, pointedName, ROW_PX } from "./canvas.js";
import { useBrowser } from "./harness.js";
import { deepStack, HOSTILE, HOSTILE_NAMES, MALFORMED, manyStacks, SMALL } from "./profiles.js";

const open = useBrowser();

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

async function search(page, text) {
  await page.fill("#search", text);
  return page.textContent("#matched");
}

test("shows the caption, the notes and the totals by state", async (t) => {
  const page = await open(t, "html", SMALL, { caption: ["redis", "for 1 s", "lost", "unnamed"] });
  assert.equal(await page.textContent("h1"), "redis");
  assert.equal(await page.textContent("#subtitle"), "for 1 s");
  assert.deepEqual(await page.locator("#notes li").allTextContents(), ["lost", "unnamed"]);
  assert.deepEqual(await page.locator("#states li").allTextContents(), [
    "running 200 ms 20%",
    "runnable 100 ms 10%",
    "sleeping 500 ms 50%",
    "uninterruptible 200 ms 20%",
  ]);
});

test("a tooltip has the name, kind, time, share and split", async (t) => {
  const page = await open(t, "html", SMALL);
  await hover(page, 0.3, 3);
  assert.match(
    await page.innerText("#tooltip"),
    /^parse\s+user\s+300 ms · 30% of all\s+running\s+200 ms\s+67%\s+runnable\s+100 ms\s+33%\s*$/,
  );
  await hover(page, 0.9, 4);
  assert.equal(await page.textContent("#tooltip .kind"), "kernel");
  await hover(page, 0.9, 12);
  assert.ok(await page.isHidden("#tooltip"));
});

test("counts keep their unit, and may pass 32 bits", async (t) => {
  const folded = "t;f 1000\nt;f;g 5000000000\nt;f 7\n";
  const page = await open(t, "html", folded, { counted: "faults" });
  await hover(page, 0.5, 2);
  assert.match(await page.innerText("#tooltip"), /5,000,001,007 faults/);
});

test("colour follows state, kind and theme", async (t) => {
  const page = await open(t, "html", SMALL);
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(done)));
    for (const [across, y, name] of [
      [0.9, 3 * ROW_PX + 5, "sleeping-1"],
      [0.9, 4 * ROW_PX + 5, "sleeping-2"],
      [0.48, 3 * ROW_PX + 5, "running-1"],
      [0.48, 4 * ROW_PX - 2, "runnable-3"],
    ])
      assert.equal(await colourAt(page, across, y), await paletteColour(page, name), name);
  }
});

test("a click zooms, and crumbs and reset go back", async (t) => {
  const page = await open(t, "html", SMALL);
  await click(page, 0.3, 3);
  assert.deepEqual(await crumbs(page), ["all", "worker", "serve", "parse"]);
  await hover(page, 0.9, 4);
  assert.equal(await pointedName(page), "script");
  await page.click("#crumbs >> text=worker");
  assert.deepEqual(await crumbs(page), ["all", "worker"]);
  await page.click("#reset");
  assert.deepEqual(await crumbs(page), ["all"]);
  assert.ok(await page.isDisabled("#reset"));
});

test("search counts recursion once, and says when a pattern is bad", async (t) => {
  const page = await open(t, "html", SMALL);
  assert.equal(await search(page, "^parse$"), "30% matched · 300 ms");
  assert.equal(await search(page, "read|fsync"), "70% matched · 700 ms");
  await click(page, 0.5, 1);
  assert.match(await page.textContent("#matched"), /^70% matched .* 63% of this view$/);
  await page.press("#search", "Enter");
  assert.equal((await crumbs(page)).at(-1), "read");
  await page.press("#search", "Enter");
  assert.equal((await crumbs(page)).at(-1), "fsync");
  assert.equal(await search(page, "Parse"), "No match");
  assert.match(await search(page, "parse("), /^Invalid regex: \w/);
  assert.equal(await search(page, ""), "");
});

test("the keyboard alone moves, zooms and searches", async (t) => {
  const page = await open(t, "html", SMALL);
  for (let i = 0; i < 40 && !(await page.locator("#graph:focus").count()); i++) await press(page, "Tab");
  await press(page, "ArrowDown", "ArrowDown", "ArrowDown");
  assert.equal(await pointedName(page), "read");
  await press(page, "ArrowLeft", "Enter");
  assert.equal((await crumbs(page)).at(-1), "parse");
  assert.equal(await page.textContent("#spoken"), "parse, 300 ms, running 67%, runnable 33%");
  await press(page, "Backspace");
  assert.equal((await crumbs(page)).at(-1), "serve");
  await press(page, "/");
  await page.keyboard.type("hash");
  assert.match(await page.textContent("#matched"), /^20% matched/);
  await press(page, "Escape", "Escape");
  assert.equal(await page.textContent("#matched"), "");
  assert.deepEqual(await crumbs(page), ["all"]);
});

test("hostile names stay text", async (t) => {
  const joined = HOSTILE_NAMES.join(" ");
  const page = await open(t, "html", HOSTILE, { counted: joined, caption: [joined, joined, joined] });
  const seen = [];
  for (let i = 0; i < HOSTILE_NAMES.length; i++) {
    await click(page, (i + 0.5) / HOSTILE_NAMES.length, 1);
    seen.push(await pointedName(page));
    assert.deepEqual(await crumbs(page), ["all", fitName(seen.at(-1), 32)]);
    await press(page, "Escape");
  }
  assert.deepEqual(seen.sort(), [...HOSTILE_NAMES].sort());
  for (const selector of ["h1", "#subtitle", "#notes"])
    assert.equal(await page.textContent(selector), joined);
  assert.equal(await page.title(), `${joined} · offcpu`);
  assert.equal(await page.locator("img").count(), 0);
});

test("malformed bytes are replaced", async (t) => {
  const page = await open(t, "html", MALFORMED);
  await hover(page, 0.5, 1);
  assert.equal(await pointedName(page), "a\ufffd\ufffd\ufffdb");
});

test("an empty profile says so", async (t) => {
  const page = await open(t, "html", "");
  assert.match(await page.innerText("body"), /This profile is empty/);
  assert.ok(await page.isHidden("#graph"));
});

test("the end of a stack of 4,000 frames can be reached", async (t) => {
  const page = await open(t, "html", deepStack(4000));
  await search(page, "^f3999$");
  await press(page, "Enter", "Escape", "ArrowDown");
  assert.deepEqual(await crumbs(page), ["all", "deep", "3997 more", "f3997", "f3998", "f3999"]);
  assert.equal(await pointedName(page), "[sleeping]");
});

test("100,000 stacks stay responsive, and each can be reached", async (t) => {
  const page = await open(t, "html", manyStacks());
  const loadMs = await page.evaluate(() => performance.now());
  const started = performance.now();
  assert.equal(await search(page, "^job3$"), "10% matched · 10.0 s");
  assert.equal(await search(page, "^task99999$"), "<0.1% matched · 1.00 ms");
  await click(page, 0.55, 3);
  assert.match((await crumbs(page)).at(-1), /^\d+ narrow frames$/);
  await click(page, 0.55, 3);
  await click(page, 0.55, 3);
  assert.match((await crumbs(page)).at(-1), /^task\d*5$/);
  const actMs = performance.now() - started;
  t.diagnostic(`load ${loadMs.toFixed(0)} ms, two searches and three zooms ${actMs.toFixed(0)} ms`);
  // Loose enough for a busy machine, and far below what a quadratic step would take.
  assert.ok(loadMs < 15_000 && actMs < 15_000);
});
