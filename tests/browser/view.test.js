import assert from "node:assert/strict";
import { test } from "node:test";
import { click, crumbs } from "./canvas.js";
import { useBrowser } from "./harness.js";
import { CONTENDED, SMALL } from "./profiles.js";

const open = useBrowser();
const ticks = (page) => page.locator("#axis > span").allTextContents();
const totals = (page) => page.locator("#lane-names .total").allTextContents();

async function follow(page, fragment) {
  await page.evaluate((hash) => (location.hash = hash), fragment);
  await page.reload();
}

test("reload and Back keep the view, and a zoom outlasts switches and ranges", async (t) => {
  const page = await open(t, "html", SMALL);
  const zoomed = ["all", "worker", "serve", "read"];
  await click(page, 0.9, 3);
  await page.uncheck("#switch-threads");
  assert.deepEqual(await crumbs(page), ["all", "serve", "read"]);
  await page.fill("#search", "read");
  await page.reload();
  assert.deepEqual(await crumbs(page), ["all", "serve", "read"]);
  assert.equal(await page.inputValue("#search"), "read");
  await page.goBack();
  await page.goBack();
  assert.deepEqual(await crumbs(page), zoomed);
  assert.ok(await page.isChecked("#switch-threads"));
  await page.press("#timeline", "ArrowRight");
  assert.deepEqual(await crumbs(page), zoomed.slice(0, -1));
  await page.click("#whole");
  assert.deepEqual(await crumbs(page), zoomed);

  await follow(page, "tid=999&from=x&to=%&on=path&off=__proto__&z=worker&z=serve&z=gone&z=%E0%A4");
  assert.deepEqual(await crumbs(page), zoomed.slice(0, -1));
  assert.ok(await page.isHidden("#alone"));
  await follow(page, "from=0.4&to=99");
  assert.equal(await page.textContent("#range"), "400 ms to 800 ms");
  await follow(page, "from=50&to=99");
  assert.equal(await page.textContent("#range"), "");
});

test("a click on a lane shows its thread alone, and lanes have totals", async (t) => {
  const page = await open(t, "html", CONTENDED);
  assert.deepEqual(await totals(page), ["1.00 s", "1.00 s", "0"]);
  await page.fill("#search", "post");
  await page.click("#track", { position: { x: 50, y: 24 } });
  assert.match(await page.textContent("#alone"), /Only thread 2: teller/);
  assert.equal(await page.textContent("#matched"), "75% matched · 750 ms");
  await page.click("#all-threads");
  assert.equal(await page.textContent("#matched"), "88% matched · 1.75 s");
});

test("kernel frames start off where they crowd the graph, and a search offers them", async (t) => {
  const page = await open(t, "html", "t;read;vfs_read_[k];io_schedule_[k];[uninterruptible] 5000\n");
  await click(page, 0.5, 3);
  assert.deepEqual(await crumbs(page), ["all", "t", "read", "[uninterruptible]"]);
  await page.fill("#search", "vfs_read");
  await page.click("#hidden-matches");
  assert.deepEqual(await crumbs(page), ["all", "t", "1 more", "vfs_read", "io_schedule", "[uninterruptible]"]);

  await page.setViewportSize({ width: 400, height: 800 });
  await page.waitForFunction(() => document.querySelector("#axis").childElementCount < 6);
  assert.deepEqual(await ticks(page), ["0", "2 ms", "4 ms"]);
  const track = await page.locator("#track").boundingBox();
  const tick = await page.locator("#axis > span").last().boundingBox();
  assert.ok(Math.abs(tick.x - track.x - 0.8 * track.width) < 1);
  for (const crumb of await page.locator("#crumbs button").all())
    assert.ok(await crumb.evaluate((button) => button.scrollWidth <= button.clientWidth));
});

test("a search brings the graph into sight", async (t) => {
  const page = await open(t, "html", CONTENDED);
  await page.setViewportSize({ width: 1280, height: 600 });
  await page.keyboard.press("/");
  await page.keyboard.type("audit\n");
  const { y, height } = await page.locator("#graph").boundingBox();
  assert.ok(y >= 0 && y + height <= 601);
});
