// Planted problems in Node: `loop.cjs SCENARIO [PORT]`.
const { execSync } = require("node:child_process");
const fs = require("node:fs");
const http = require("node:http");
const { setTimeout: pause } = require("node:timers/promises");

const scenarios = {
  // The loop is blocked for half of the time, and has nothing to do for the other half.
  async exec() {
    for (let i = 0; i < 3; i++) {
      await pause(250);
      const start = performance.now();
      execSync("sleep 0.25");
      const took = Math.round(1000 * (performance.now() - start));
      fs.appendFileSync(process.env.WORKLOAD_REPORT, `blocked ${took}\n`);
    }
  },
  ask(port) {
    http.get({ host: "127.0.0.1", port });
  },
};

fs.writeSync(1, "ready\n");
fs.readSync(0, Buffer.alloc(1));
scenarios[process.argv[2]](Number(process.argv[3]));
