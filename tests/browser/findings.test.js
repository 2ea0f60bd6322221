import assert from "node:assert/strict";
import { test } from "node:test";
import { crumbs, ROW_PX } from "./canvas.js";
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
  await page.reload();
  assert.deepEqual(await sources(page), ["/src/book.c:20"]);
  await page.goBack();
  assert.deepEqual(await sources(page), ["/src/book.c:22"]);
  await page.goForward();
  assert.deepEqual(await sources(page), ["/src/book.c:20"]);
  assert.ok(await page.isVisible("#where"));
  await page.check("#switch-inverted");
  assert.ok(await page.isHidden("#where"));
});

test("a zoomed frame has its own lines, in recursion and in a waker too", async (t) => {
  const page = await open(t, "html", `${LINES}tree;walk_[@t.c:1];walk_[@t.c:2];[running] 5000\n`);
  const linesAt = async (fragment) => {
    await page.evaluate((hash) => (location.hash = hash), fragment);
    return page.locator("#frame-lines button").allTextContents();
  };
  assert.deepEqual(await linesAt("z=tree&z=walk"), ["t.c:1"]);
  assert.deepEqual(await linesAt("z=tree&z=walk&z=walk"), ["t.c:2"]);
  assert.deepEqual(await linesAt("on=inverted&z=[running]&z=walk"), ["t.c:2"]);
  assert.deepEqual(await linesAt("on=wakers&z=teller&z=serve&z=pthread_mutex_lock&z=[sleeping]&z=--&z=post"), ["book.c:22"]);
  assert.deepEqual(await linesAt("z=writer&z=post"), ["book.c:20 68%", "book.c:21 25%", "book.c:10 7.5%"]);
  await page.click("#show-name");
  assert.deepEqual(await page.locator("#whole-name pre").allTextContents(), ["post", "/src/book.c:20"]);
});

test("a renamed thread shows under each name, and a deep or idle site comes into sight", async (t) => {
  const callers = Array.from({ length: 14 }, (_, level) => `f${level}`).join(";");
  const job = (name) => `pool|${name};${callers};fdatasync;io_schedule_[k];[uninterruptible] 500000\n`;
  const idle = "listener;accept_all_[@net.c:9];epoll_wait;do_epoll_wait_[k];ep_poll_[k];[sleeping] 1000000\n";
  const page = await open(t, "html", job("backup") + job("index") + idle);
  await page.setViewportSize({ width: 1280, height: 600 });
  for (const name of ["backup", "index"]) {
    await lead(page, name).click();
    const path = await crumbs(page);
    assert.deepEqual([path[1], path.at(-1)], [name, "fdatasync"]);
  }
  const top = await page.locator("#graph").evaluate((graph) => graph.getBoundingClientRect().top - graph.scrollTop);
  assert.ok(top + 17 * ROW_PX <= 600);
  await page.click("#idle-sites button");
  assert.deepEqual(await sources(page), ["net.c:9"]);
  assert.deepEqual(await crumbs(page), ["all", "listener", "accept_all", "epoll_wait"]);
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
