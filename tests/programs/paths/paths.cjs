// Walks the call paths that tests/e2e/support/paths.py lists. `churn` keeps replacing its code.
const fs = require('node:fs');
const v8 = require('node:v8');
const vm = require('node:vm');

v8.setFlagsFromString('--expose-gc');
const collect = vm.runInNewContext('gc');
const byte = Buffer.alloc(1);
const kept = [];

function grind(seed) {
  for (let i = 0; i < 20; i++) kept[(seed + i) % 1000] = { seed, text: `${i}` };
}

function receive() {
  if (fs.readSync(0, byte) === 0) process.exit();
}

function make(number) {
  const source = `(grind, receive) => function made${number}() {
    for (let i = 0; i < 3000; i++) grind(i);
    receive();
  }`;
  if (number % 4 === 0) collect();
  return vm.runInThisContext(source, `source${number}.js`)(grind, receive);
}

function door0(made) {
  made();
}

function door1(made) {
  made();
}

function door2(made) {
  made();
}

function walk(churn) {
  const doors = [door0, door1, door2];
  const made = [];
  fs.writeSync(1, 'ready\n');
  for (let turn = 0; ; turn++) {
    const number = Math.floor(turn / 20);
    const door = number % doors.length;
    if (turn % 20 === 0 && (churn || !made[door])) made[door] = make(number);
    doors[door](made[door]);
  }
}

walk(process.argv[2] === 'churn');
