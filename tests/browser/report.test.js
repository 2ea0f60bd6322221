import assert from "node:assert/strict";
import { test } from "node:test";
import { click, crumbs, hover, pointedName } from "./canvas.js";
import { useBrowser } from "./harness.js";
import { CONTENDED, HOSTILE_NAMES, manyStacks, SMALL } from "./profiles.js";

const open = useBrowser();
const column = (page, nth) => page.locator(`#site-rows td:nth-child(${nth})`).allTextContents();

async function matched(page, text) {
  await page.fill("#search", text);
  return page.textContent("#matched");
}

async function drag(page, from, to) {
  await page.locator("#lanes-window").scrollIntoViewIfNeeded();
  const { x, y, width } = await page.locator("#track").boundingBox();
  await page.mouse.move(x + from * width, y + 5);
  await page.mouse.down();
  await page.mouse.move(x + to * width, y + 9, { steps: 3 });
  await page.mouse.up();
}

test("the findings come with their stacks, and idle time is hidden and stated", async (t) => {
  const page = await open(t, "html", CONTENDED);
  assert.match(await page.innerText("#causes"), /fdatasync/);
  assert.match(await page.innerText("#switches"), /Hide idle \(1.00 s, 33%\)/);
  assert.equal(await matched(page, "epoll_wait"), "No match");
  await page.click("#hidden-matches:text-is('Show it in idle time')");
  assert.ok(!(await page.isChecked("#switch-idle")));
  assert.equal(await page.textContent("#matched"), "33% matched · 1.00 s");
});

test("switches change the graph, and keep the zoom", async (t) => {
  const page = await open(t, "html", SMALL);
  await click(page, 0.3, 3);
  await page.uncheck("#switch-running");
  assert.deepEqual(await crumbs(page), ["all", "worker", "serve", "parse"]);
  assert.match(await matched(page, "parse"), /^13% matched · 100 ms/);
  await page.uncheck("#switch-threads");
  await hover(page, 0.9, 1);
  assert.equal(await pointedName(page), "serve");
  await page.check("#switch-inverted");
  await click(page, 0.5, 3);
  assert.deepEqual(await crumbs(page), ["all", "[sleeping]", "schedule", "read"]);
  for (const state of ["runnable", "sleeping", "uninterruptible"]) await page.uncheck(`#switch-${state}`);
  assert.ok(await page.isVisible("#nothing"));
});

test("objects part a wait when they are switched on, and a search offers them", async (t) => {
  const line = (file, us) => `t;save;fdatasync;[on ${file}];[uninterruptible] ${us}\n`;
  const page = await open(t, "html", line("/db/wal", 750_000) + line("/db/heap", 250_000));
  assert.ok(await page.isHidden("#switch-idle"));
  assert.equal(await matched(page, "/db/wal"), "No match");
  await page.click("#hidden-matches");
  assert.equal(await page.textContent("#matched"), "75% matched · 750 ms");
  await click(page, 0.1, 4);
  assert.equal((await crumbs(page)).at(-1), "[on /db/heap]");
  await page.uncheck("#switch-objects");
  assert.equal((await crumbs(page)).at(-1), "fdatasync");
});

test("wakers follow the state when they are switched on", async (t) => {
  const page = await open(t, "html", CONTENDED);
  assert.equal(await matched(page, "^release$"), "No match");
  await page.check("#switch-wakers");
  assert.equal(await page.textContent("#matched"), "None of its own · others waited for it: 750 ms (38%)");
  assert.equal(await matched(page, "writer"), "50% matched · 1.00 s of its own · others waited for it: 750 ms (38%)");
});

test("a drag filters the graph and cuts long waits, and a click undoes it", async (t) => {
  const page = await open(t, "html", CONTENDED);
  await matched(page, "fdatasync");
  await drag(page, 0.875, 0.5);
  assert.equal(await page.textContent("#range"), "500 ms to 875 ms");
  assert.match(await page.textContent("#matched"), / 250 ms$/);
  await drag(page, 0.5, 0.5);
  assert.match(await page.textContent("#matched"), / 750 ms$/);
});

test("the keyboard moves and resizes the range", async (t) => {
  const page = await open(t, "html", CONTENDED);
  await matched(page, "fdatasync");
  for (const key of ["ArrowRight", "Shift+ArrowRight", "ArrowRight", "ArrowRight"]) await page.press("#timeline", key);
  assert.equal(await page.textContent("#range"), "62.5 ms to 125 ms");
  assert.equal((await page.textContent("#matched")).split(" · ")[1], "62.5 ms");
  await page.keyboard.press("Escape");
  assert.equal(await page.textContent("#range"), "");
});

test("sites sort by any column, both ways", async (t) => {
  const page = await open(t, "html", CONTENDED);
  assert.equal((await column(page, 5))[0], "1.00 s");
  await page.click("th >> text=Total");
  assert.equal((await column(page, 5)).at(-1), "1.00 s");
  await page.press("th >> text=Thread", "Enter");
  assert.deepEqual(await column(page, 2), ["listener", "teller", "writer", "writer"]);
  assert.equal(await page.locator(".histogram span[title]").count(), 4);
});

test("hostile names stay text in findings, lanes and sites", async (t) => {
  const line = (name) => `${name};${name};fdatasync;io_schedule_[k];[uninterruptible];--;${name};${name} 1000\n`;
  const page = await open(t, "html", HOSTILE_NAMES.map(line).join(""));
  assert.deepEqual((await column(page, 2)).sort(), [...HOSTILE_NAMES].sort());
  for (const name of HOSTILE_NAMES) assert.ok((await page.textContent("#lane-names")).includes(name));
  assert.equal(await page.locator("img").count(), 0);
});

test("threads beyond the last lane share one", async (t) => {
  const page = await open(t, "html", Array.from({ length: 130 }, (_, i) => `t${i};f 1000\n`).join(""));
  assert.equal(await page.textContent("#lane-names li:last-child"), "30 more");
});

test("time is coarsened when there is too much of it, and keeps its sum", async (t) => {
  const page = await open(t, "html", Array.from({ length: 512_000 }, (_, i) => `t;f${i % 1000} 1000\n`).join(""));
  assert.match(await page.textContent("#timeline-note"), /steps of 2.00 s/);
  await drag(page, 0.25, 0.75);
  assert.equal(await matched(page, "^t$"), "100% matched · 256 s");
});

test("100,000 stacks can be inverted and filtered", async (t) => {
  const page = await open(t, "html", manyStacks());
  const started = performance.now();
  await page.check("#switch-inverted");
  const inverted = performance.now();
  await drag(page, 0.25, 0.75);
  assert.equal(await matched(page, "^pool$"), "100% matched · 50.0 s");
  const ended = performance.now();
  t.diagnostic(`invert ${(inverted - started).toFixed(0)} ms, drag and search ${(ended - inverted).toFixed(0)} ms`);
  assert.ok(ended - started < 15_000);
});
