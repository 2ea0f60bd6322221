// Usage: speedscope.js validate|open FILE
// `validate` checks the file against speedscope's schema. `open` loads it into speedscope itself,
// whose importer exists only inside the application, and prints what the page then shows as JSON.
import { readFileSync } from "node:fs";

const release = new URL("dist/release/", import.meta.resolve("speedscope/package.json"));
const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));

async function validate(path) {
  const { default: Ajv } = await import("ajv");
  const ajv = new Ajv({ strict: false });
  if (!ajv.validate(readJson(new URL("file-format-schema.json", release)), readJson(path))) {
    throw new Error(ajv.errorsText());
  }
}

async function open(path) {
  const { chromium } = await import("playwright-core");
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-quic", "--disable-background-networking"],
  });
  try {
    // The table draws only the rows that fit.
    const page = await browser.newPage({ viewport: { width: 800, height: 2400 }, offline: true });
    const complaints = [];
    page.setDefaultTimeout(20_000);
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("console", (message) => {
      if (/discard|mismatch|did not match|fail/i.test(message.text())) {
        complaints.push(message.text());
      }
    });
    await page.goto(new URL("index.html", release).href);
    await page.locator("input[type=file]").first().setInputFiles(path);
    await page.getByText("Sandwich").click();
    const table = page.locator("tr:has(td):visible");
    await table.first().waitFor();
    const rows = await table.evaluateAll((all) =>
      all.map((row) => [...row.cells].map((cell) => cell.textContent)),
    );
    const profiles = await page
      .locator("tr[title]:not(:visible)")
      .evaluateAll((menu) => menu.map((row) => row.title));
    console.log(JSON.stringify({ title: await page.title(), profiles, rows, complaints }));
  } finally {
    await browser.close();
  }
}

await { validate, open }[process.argv[2]](process.argv[3]);
