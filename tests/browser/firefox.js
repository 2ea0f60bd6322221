// The main flows in Firefox ESR, which Playwright cannot drive. OFFCPU_SCREENSHOTS names a folder for pictures.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import puppeteer from "puppeteer-core";
import { ROW_PX } from "./canvas.js";
import { findProgram, renderToUrl } from "./harness.js";
import { CHANGED, CONTENDED, LONG_NAME, TEMPLATED } from "./profiles.js";

const browser = await puppeteer.launch({ browser: "firefox", executablePath: findProgram("firefox-esr") });
const [page] = await browser.pages();
const trouble = [];
page.on("pageerror", (error) => trouble.push(error.message));
await page.setViewport({ width: 1280, height: 800 });
after(() => browser.close());

const text = (selector) => page.$eval(selector, (element) => element.textContent);

function flow(name, format, folded, steps) {
  test(`Firefox: ${name}`, async () => {
    await page.goto(renderToUrl(format, folded));
    await steps();
    const folder = process.env.OFFCPU_SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name.replace(/\W+/g, "-")}.png`) });
    assert.deepEqual(trouble.splice(0), []);
  });
}

async function boundsOf(selector) {
  return page.$eval(selector, async (element) => {
    element.scrollIntoView({ block: "nearest" });
    await new Promise(requestAnimationFrame);
    return element.getBoundingClientRect().toJSON();
  });
}

async function search(words) {
  await page.keyboard.press("/");
  await page.keyboard.type(words);
}

flow("findings, search and a range", "html", CONTENDED, async () => {
  assert.match(await text("#findings"), /fdatasync/);
  await search("fdatasync");
  assert.equal(await text("#matched"), "38% matched · 750 ms");
  const { x, y, width } = await boundsOf("#track");
  await page.mouse.move(x + width / 2, y + 5);
  await page.mouse.down();
  await page.mouse.move(x + width * 0.875, y + 5);
  await page.mouse.up();
  assert.match(await text("#matched"), / 2[45]\d ms$/);
});

flow("a zoom survives a reload, and gives the whole name", "html", TEMPLATED, async () => {
  const { x, y, width } = await boundsOf("#canvas");
  await page.mouse.click(x + width * 0.9, y + 3.5 * ROW_PX);
  await page.reload();
  assert.equal(await text("#crumbs li:last-child"), "std::map<..>::operator[]");
  await page.click("#show-name");
  assert.equal(await text("#whole-name pre"), LONG_NAME);
});

flow("the SVG of a diff fits, zooms and searches", "diff.svg", CHANGED, async () => {
  assert.ok((await boundsOf("#frames rect")).width > 1220);
  for (const key of ["ArrowUp", "ArrowUp", "ArrowUp", "Enter"]) await page.keyboard.press(key);
  assert.match(await text(".footing"), /^The full width is 300 ms, 30% of all/);
  await search("read");
  assert.match(await text("output"), /23% of before, 38% of after$/);
});

flow("a lane alone, through reload and Back", "html", CONTENDED, async () => {
  await page.click("#lane-names li:nth-child(2) button");
  await page.reload();
  assert.match(await text("#alone"), /Only thread 2: teller/);
  await page.evaluate(() => history.back());
  await page.waitForSelector("#alone[hidden]");
});
