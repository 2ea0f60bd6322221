import assert from "node:assert/strict";
import { test } from "node:test";
import { crumbs } from "./canvas.js";
import { useBrowser } from "./harness.js";

const open = useBrowser();
const lead = (page, text) => page.locator("#causes button.lead", { hasText: text }).first();
const sources = (page) => page.locator("#where-steps .own p").allTextContents();

// Both functions come first on a line that takes little of the time, and a third thread has the same calls.
const LINES = `\
writer;post_[@/src/book.c:10];fdatasync;io_schedule_[k];[uninterruptible] 75000
writer;post_[@/src/book.c:20];fdatasync;io_schedule_[k];[uninterruptible] 675000
writer;post_[@/src/book.c:21];[running] 250000
teller;serve_[@/src/desk.c:5];[running] 5000
teller;serve_[@/src/desk.c:7];pthread_mutex_lock;futex_wait_[k];[sleeping];--;post_[@/src/book.c:22];writer 745000
backup;post_[@/src/book.c:30];fdatasync;io_schedule_[k];[uninterruptible] 900000
`;

test("a finding, its cause, a site and a stall each lead to their own lines", async (t) => {
  const page = await open(t, "html", LINES);
  const headings = await page.locator("#causes h2").allTextContents();
  assert.deepEqual(
    headings.map((heading) => heading.split(",")[0]),
    ["Top waits", "Top running functions", "Longest stalls"],
  );
  assert.match(await lead(page, "in pthread_mutex_lock ← serve").innerText(), /desk\.c:7$/);
  assert.match(await lead(page, /^writer in post/).innerText(), /book\.c:21$/);

  await lead(page, "teller waits").click();
  assert.deepEqual(await sources(page), ["/src/desk.c:7"]);
  assert.deepEqual((await crumbs(page)).slice(-2), ["serve", "pthread_mutex_lock"]);

  await lead(page, /cause.*writer/).click();
  assert.deepEqual(await sources(page), ["/src/book.c:20 90%", "/src/book.c:10 10%"]);
  assert.deepEqual(await crumbs(page), ["all", "writer", "post", "fdatasync"]);
  assert.ok(Math.abs((await page.locator("#where").boundingBox()).y) < 1);

  await page.click("#site-rows button.lead:has-text('woken by writer')");
  assert.deepEqual(await sources(page), ["/src/book.c:22"]);
  assert.ok(await page.isChecked("#switch-wakers"));

  await page.locator(".topic-stalls .more").evaluateAll((buttons) => buttons.forEach((button) => button.click()));
  await page.click(".topic-stalls button.lead:has-text('writer (tid 1)')");
  assert.deepEqual(await sources(page), ["/src/book.c:20"]);
  assert.match(page.url(), /tid=1&from=0\.075&to=0\.75&/);
  await page.goBack();
  assert.ok(await page.isHidden("#where"));
});

test("long names leave the findings compact, and a missing line is explained", async (t) => {
  const name = (method) => `Store<${"std::vector<std::string>, ".repeat(54)}int>::${method}${"_more".repeat(60)}`;
  const line = (nth) => `t${"abcde"[nth]};${name("outer")};${name("inner")};fdatasync;io_schedule_[k];[uninterruptible] 900000\n`;
  const page = await open(t, "html", [0, 1, 2, 3, 4].map(line).join(""));
  assert.doesNotMatch(await page.innerText("#causes"), / < /);
  assert.ok((await page.locator("#findings").boundingBox()).height < 350);
  await page.setViewportSize({ width: 400, height: 800 });
  assert.ok((await page.locator("#findings").boundingBox()).height < 700);
  await lead(page, "fdatasync").click();
  assert.match(await page.innerText("#where-note"), /needs -g/);
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 400);
  await page.click("#where-steps .frame-name >> nth=1");
  assert.equal(await page.textContent("#whole-name pre"), name("inner"));
});
