// Blocks Node's event loop in four ways, with rests in between: `parked.cjs FIFO`.
const { execSync, spawn } = require("node:child_process");
const fs = require("node:fs");
const { setTimeout: pause } = require("node:timers/promises");

function alder() {
  execSync("sleep 0.1");
}

function birch() {
  fs.readFileSync(process.argv[2]);
}

function cedar() {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
}

function elm() {
  const end = Date.now() + 200;
  let sum = 0;
  while (Date.now() < end) for (let i = 0; i < 10000; i++) sum += Math.sqrt(i);
  return sum;
}

async function main() {
  // This starts libuv's pool.
  await fs.promises.stat(".");
  for (const step of [alder, birch, cedar, elm]) {
    for (let i = 0; i < 10; i++) await pause(5);
    if (step === birch) spawn("sh", ["-c", 'exec >"$0"; sleep 0.1', process.argv[2]]);
    step();
  }
  await pause(5);
  fs.writeSync(1, "ready\n");
  await pause(60000);
}

fs.writeSync(1, "ready\n");
fs.readSync(0, Buffer.alloc(1));
main();
