import assert from "node:assert/strict";
import { test } from "node:test";
import { click, crumbs, pointedName } from "./canvas.js";
import { render, useBrowser } from "./harness.js";
import { LONG_NAME, TEMPLATED } from "./profiles.js";

const open = useBrowser();
const FOLDED = "std::map<..>::operator[]";

test("a long name is folded, found as shown, and copied whole", async (t) => {
  const page = await open(t, "html", TEMPLATED);
  await page.fill("#search", FOLDED);
  assert.equal(await page.textContent("#matched"), "75% matched · 750 ms");
  await click(page, 0.9, 3);
  assert.equal((await crumbs(page)).at(-1), FOLDED);
  assert.equal(await pointedName(page), FOLDED);
  await page.click("#show-name");
  await page.click("#whole-name >> text=Copy");
  await page.waitForSelector("#whole-name >> text=Copied");
  await page.keyboard.press("Escape");
  assert.equal((await crumbs(page)).at(-1), FOLDED);
  await page.fill("#search", "");
  await page.keyboard.press("Control+V");
  assert.equal(await page.inputValue("#search"), LONG_NAME);
});

test("the SVG folds a long name, with its script and without", async (t) => {
  const escaped = FOLDED.replace("<", "&#60;").replace(">", "&#62;");
  assert.ok(render("svg", TEMPLATED).includes(`>${escaped}</text>`));
  const page = await open(t, "svg", TEMPLATED);
  await page.locator("#frames text", { hasText: FOLDED }).click();
  assert.equal(await page.textContent(".name"), LONG_NAME);
});

test("a diff counts one wait in the singular", async (t) => {
  const folded = "t;f;[sleeping] 2 1\n";
  assert.match(render("diff.svg", folded, { counted: "waits" }).toString(), /2 → 1 wait, -1 /);
  const page = await open(t, "diff.html", folded, { counted: "waits" });
  assert.equal(await page.textContent("#states"), "sleeping -1 wait 2 waits → 1 wait");
});
