// Runs every *.test.js in one process, so that they share one Chromium. Each also runs alone.
import { readdirSync } from "node:fs";

const files = readdirSync(new URL(".", import.meta.url)).filter((name) => name.endsWith(".test.js"));
await Promise.all(files.map((file) => import(`./${file}`)));
