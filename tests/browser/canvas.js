// Points at the page's graph, and reads its pixels.

export const ROW_PX = 21;

/** The point at a fraction of the graph's width, in one of the rows in sight. */
async function pointAt(page, across, row) {
  await page.locator("#graph").evaluate((graph) => {
    graph.scrollIntoView({ block: "nearest" });
    return new Promise((done) => requestAnimationFrame(done));
  });
  const { x, y, width } = await page.locator("#canvas").boundingBox();
  return [x + across * width, y + (row + 0.5) * ROW_PX];
}

export const hover = async (page, across, row) => page.mouse.move(...(await pointAt(page, across, row)));
export const click = async (page, across, row) => page.mouse.click(...(await pointAt(page, across, row)));
export const crumbs = (page) => page.locator("#crumbs li").allTextContents();
export const pointedName = (page) => page.textContent("#tooltip:visible .name");

export function colourAt(page, across, y) {
  return page.locator("#canvas").evaluate((canvas, at) => {
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(canvas, -Math.round(at.across * canvas.width), -at.y);
    const [red, green, blue] = copy.getImageData(0, 0, 1, 1).data;
    return `#${((red << 16) | (green << 8) | blue).toString(16).padStart(6, "0")}`;
  }, { across, y });
}

export function paletteColour(page, name) {
  return page.evaluate((key) => getComputedStyle(document.body).getPropertyValue(key), `--${name}`);
}
