// Takes turns in the way that tests/bench/runtimes.py describes.
const readline = require('node:readline');
const { Worker, isMainThread, workerData } = require('node:worker_threads');

const [workers, work, pauseMs] = process.argv.slice(2).map(Number);
const never = new Int32Array(new SharedArrayBuffer(4));

function descend(depth) {
  if (depth) return descend(depth - 1);
  const text = Array.from({ length: work }, (_, i) => i).join();
  if (pauseMs) Atomics.wait(never, 0, 0, pauseMs);
  return text;
}

if (isMainThread) {
  const turns = new Int32Array(new SharedArrayBuffer(4));
  const argv = process.argv.slice(2);
  for (let i = 0; i < workers; i++) new Worker(__filename, { argv, workerData: turns }).unref();
  readline.createInterface(process.stdin).on('line', () => console.log(Atomics.load(turns, 0)));
} else {
  for (;;) {
    descend(20);
    Atomics.add(workerData, 0, 1);
  }
}
