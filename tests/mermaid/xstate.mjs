// Reads a JSON list of {version, source, events}, and writes what XState does on each event.
// `source` is an expression that makes a machine. An event is a name, a route, the answer of `job`,
// or `wait`, which lets a second pass.
import { readFileSync } from "node:fs";
import * as five from "xstate";
import four from "xstate4";

const leaves = (value) =>
  typeof value === "string"
    ? [value]
    : Object.entries(value).flatMap(([key, inner]) => (leaves(inner).length ? leaves(inner) : [key]));

// The libraries' own simulated clocks start a timer that another one sets at the end of the wait.
function pretendClock() {
  const timers = new Set();
  let now = 0;
  return {
    setTimeout(run, delay) {
      const timer = { run, due: now + delay };
      timers.add(timer);
      return timer;
    },
    clearTimeout: (timer) => timers.delete(timer),
    wait(length) {
      const end = now + length;
      for (;;) {
        const [next] = [...timers].sort((a, b) => a.due - b.due);
        if (!next || next.due > end) break;
        timers.delete(next);
        now = next.due;
        next.run();
      }
      now = end;
    },
  };
}

async function play({ version, source, events }) {
  let ran = [];
  let answer = {};
  const promise = () => new Promise((done, error) => (answer = { done, error }));
  const library = version === 5 ? five : four;
  const names = { ...library, log: (name) => ran.push(name), job: version === 5 ? five.fromPromise(promise) : promise };
  const known = ["setup", "createMachine", "assign", "log", "job"];
  const machine = new Function(...known, `return ${source}`)(...known.map((name) => names[name]));
  const clock = pretendClock();
  const actor = (version === 5 ? five.createActor : four.interpret)(machine, { clock }).start();
  actor.subscribe({ next() {}, error() {} });
  const steps = [];
  for (const event of [null, ...events]) {
    if (event === "done" || event === "error") answer[event]?.(new Error("no"));
    else if (event === "wait") clock.wait(1000);
    else if (event?.startsWith("#")) actor.send({ type: "xstate.route", to: event });
    else if (event) actor.send({ type: event });
    await new Promise(setImmediate);
    const snapshot = actor.getSnapshot();
    if (snapshot.status === "error") break;
    steps.push({ states: leaves(snapshot.value).sort(), actions: ran });
    ran = [];
    if (snapshot.done || snapshot.status === "done") break;
  }
  return steps;
}

console.warn = console.error = () => {};
const results = [];
for (const each of JSON.parse(readFileSync(0, "utf8"))) results.push(await play(each));
console.log(JSON.stringify(results));
