import assert from "node:assert/strict";
import { test } from "node:test";
import { render, useBrowser } from "./harness.js";
import { CHANGED, CONTENDED, deepStack, HOSTILE, HOSTILE_NAMES, MALFORMED, manyStacks, SMALL } from "./profiles.js";

const GRAPH_PX = 1168;
const open = useBrowser();

/** The outermost frame of this name. */
function frame(page, name) {
  const title = page.locator("title", { hasText: new RegExp(`^${name}\\n`) });
  return page.locator("#frames > svg", { has: title }).first();
}

async function shareOfWidth(page, name) {
  return Math.round((100 * (await frame(page, name).getAttribute("width"))) / GRAPH_PX);
}

async function search(page, text) {
  await page.fill("input", text);
  return page.textContent("output");
}

test("frames have their widths, labels and tooltips before any script runs", () => {
  const svg = render("svg", SMALL).toString();
  assert.match(svg, /<svg x="584.00" y="\d+" width="583.00"[^>]*><title>read\n.*?>read<\/text>/s);
  assert.ok(svg.includes("<title>parse\nuser: 300 ms, 30%\nrunning 200 ms\nrunnable 100 ms</title>"));
});

test("a click zooms, and reset goes back", async (t) => {
  const page = await open(t, "svg", SMALL);
  await frame(page, "parse").locator("text").click();
  assert.equal(await shareOfWidth(page, "parse"), 100);
  assert.equal(await shareOfWidth(page, "script"), 33);
  assert.ok(await frame(page, "read").isHidden());
  await page.click("button");
  assert.equal(await shareOfWidth(page, "parse"), 30);
  assert.ok(await frame(page, "read").isVisible());
});

test("search counts recursion once, and says when a pattern is bad", async (t) => {
  const page = await open(t, "svg", SMALL);
  await page.keyboard.press("/");
  await page.keyboard.type("parse");
  assert.equal(await page.textContent("output"), "30% matched · 300 ms");
  assert.equal(await page.locator(".match").count(), 2);
  assert.equal(await search(page, "nothing"), "No match");
  assert.match(await search(page, "("), /^Invalid regex/);
  assert.equal(await search(page, "[sleeping]"), "50% matched · 500 ms");
});

test("the keyboard zooms, and the caption follows", async (t) => {
  const page = await open(t, "svg", SMALL);
  for (const key of ["ArrowUp", "ArrowUp", "ArrowUp", "ArrowLeft", "Enter"]) await page.keyboard.press(key);
  assert.equal(await shareOfWidth(page, "parse"), 100);
  assert.match(await page.textContent(".footing"), /^The full width is 300 ms, 30% of all\. Colour/);
  await page.keyboard.press("Backspace");
  assert.match(await page.textContent(".footing"), /^The full width is 800 ms/);
  await page.keyboard.press("Escape");
  assert.match(await page.textContent(".footing"), /^The full width is 1.00 s\. Colour/);
});

test("the picture fits the window", async (t) => {
  const page = await open(t, "svg", SMALL, { caption: ["server", "many words ".repeat(30)] });
  for (const width of [400, 1900]) {
    await page.setViewportSize({ width, height: 800 });
    await page.waitForFunction((room) => document.querySelector("#frames > svg").getAttribute("width") === room, `${width - 33}`);
    const edges = await page.$$eval(".prose, #legend", (parts) => parts.map((part) => part.getBoundingClientRect().right));
    assert.ok(Math.max(...edges) <= width);
  }
});

test("search gives waiting for a waker apart, and each side of a diff", async (t) => {
  const page = await open(t, "svg", CONTENDED);
  assert.equal(await search(page, "post"), "58% matched · 1.75 s of its own · others waited for it: 750 ms (25%)");
  const diff = await open(t, "diff.svg", CHANGED);
  assert.equal(await search(diff, "query|read"), "Matched 150 ms → 500 ms (+233%) · 23% of before, 63% of after");
});

test("hostile names stay text, in valid XML", async (t) => {
  const joined = HOSTILE_NAMES.join(" ");
  const folded = Buffer.concat([Buffer.from(HOSTILE), MALFORMED]);
  const page = await open(t, "svg", folded, { counted: joined, caption: [joined, joined, joined] });
  const names = (await page.locator("#frames title").allTextContents()).map((tip) => tip.split("\n")[0]);
  for (const name of [...HOSTILE_NAMES, "a\ufffd\ufffd\ufffdb"]) assert.ok(names.includes(name), name);
  assert.equal(await page.locator("parsererror, img").count(), 0);
  assert.equal(await page.locator("script").count(), 1);
});

test("an empty profile says so", async (t) => {
  const page = await open(t, "svg", "");
  assert.ok(await page.getByText("This profile is empty").isVisible());
});

test("size stays bounded, and what is left out is stated", () => {
  const deep = Array.from({ length: 50 }, (_, i) => deepStack(1000, `t${i}`)).join("");
  for (const folded of [manyStacks(5000), deep]) {
    const svg = render("svg", folded).toString();
    assert.ok(svg.length < 8e6);
    assert.ok(svg.includes("are left out"));
    assert.ok(/<title>(job0|f100)\n/.test(svg));
  }
});
