// Waits in each of V8's tiers, and writes what Error().stack says of each place to stacks.json.
const fs = require('node:fs');
const threads = require('node:worker_threads');
const v8 = require('node:v8');
const vm = require('node:vm');
const { execFileSync } = require('node:child_process');

v8.setFlagsFromString('--allow-natives-syntax');
const intrinsic = (name) => new Function('f', `return %${name}(f)`);
const cell = threads.workerData ?? new Int32Array(new SharedArrayBuffer(4));
const stacks = {};
Error.stackTraceLimit = Infinity;
Error.prepareStackTrace = (error, sites) =>
  sites.map((site) => [site.getFunctionName(), site.getFileName()]);

const wait = (label, ms) => {
  if (ms > 0) stacks[label] = new Error().stack;
  fs.writeFileSync('stacks.json', JSON.stringify(stacks));
  if (ms === Infinity) fs.writeSync(1, 'ready\n');
  Atomics.wait(cell, 0, 0, ms);
};
intrinsic('NeverOptimizeFunction')(wait);

function interpreted() {
  [1].forEach(function callback() {
    wait('interpreted', 100);
  });
}

function baseline() {
  wait('baseline', 100);
}

function inner(ms) {
  wait('optimized', ms);
}

function middle(ms) {
  inner(ms);
}

function optimized(ms) {
  middle(ms);
}

class Cart {
  constructor() {
    this.größe世界();
  }

  größe世界() {
    wait('Cart', 100);
  }
}

// So many shared variables change the shape of the object that holds the function's name.
const variables = Array.from({ length: 80 }, (_, i) => `v${i}`).join();
const crowded = vm.runInThisContext(
  `(function crowded(wait) { let ${variables}; wait('crowded', 100); return () => [${variables}]; })`,
  `/made/${process.pid}/crowded.js`,
);

function spawner() {
  execFileSync('sleep', ['0.1']);
}

function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function spinner() {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < 200_000) fibonacci(25);
}

function waker() {
  while (Atomics.notify(cell, 0) === 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
}

function woken() {
  new threads.Worker(__filename, { workerData: cell });
  Atomics.wait(cell, 0, 0);
}

function forever() {
  wait('forever', Infinity);
}

function main() {
  if (process.argv[2] === 'forever') forever();
  interpreted();
  intrinsic('CompileBaseline')(baseline);
  baseline();
  [inner, middle, optimized].forEach(intrinsic('PrepareFunctionForOptimization'));
  for (let i = 0; i < 3; i++) optimized(0);
  intrinsic('OptimizeFunctionOnNextCall')(optimized);
  optimized(100);
  new Cart();
  crowded(wait);
  spawner();
  spinner();
  woken();
}

v8.setFlagsFromString('--sparkplug');
setTimeout(threads.isMainThread ? main : waker);
