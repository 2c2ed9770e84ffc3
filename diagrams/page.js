"use strict";
const $ = (id) => document.getElementById(id);

// Pan and zoom move the SVG's view box.
const frame = $("diagram");
const svg = frame.querySelector("svg");
const view = svg.viewBox.baseVal;
const whole = { x: view.x, y: view.y, width: view.width, height: view.height };
const fit = () => Object.assign(view, whole);

function zoom(factor, at = { x: view.x + view.width / 2, y: view.y + view.height / 2 }) {
  const width = Math.min(Math.max(view.width / factor, 40), whole.width * 4);
  const scale = width / view.width;
  view.x = at.x - (at.x - view.x) * scale;
  view.y = at.y - (at.y - view.y) * scale;
  view.width = width;
  view.height *= scale;
}

function pan(right, down) {
  const scale = svg.getScreenCTM().a;
  view.x += right / scale;
  view.y += down / scale;
}

frame.addEventListener("wheel", (event) => {
  event.preventDefault();
  const at = new DOMPoint(event.clientX, event.clientY);
  zoom(event.deltaY < 0 ? 1.15 : 1 / 1.15, at.matrixTransform(svg.getScreenCTM().inverse()));
}, { passive: false });

let grip;
frame.onpointerdown = (event) => {
  frame.setPointerCapture(event.pointerId);
  grip = event;
};
frame.onpointermove = (event) => {
  if (!frame.hasPointerCapture(event.pointerId)) return;
  pan(grip.clientX - event.clientX, grip.clientY - event.clientY);
  grip = event;
};

// The open finding's trace is the one that is stepped through.
let finding, trace, position = 0;

function chips(id, texts) {
  const spans = texts.map((textContent) => Object.assign(document.createElement("span"), { textContent }));
  $(id).replaceChildren(...(spans.length ? spans : ["nothing"]));
}

const stepOf = (part) => Number(part.getAttribute("class").match(/step(\d+)/)[1]);

function show(wanted) {
  for (const node of svg.querySelectorAll(".active")) node.classList.remove("active");
  $("player").hidden = !trace;
  if (!trace) return;
  const last = trace.steps.length - 1;
  position = Math.min(Math.max(wanted, 0), last);
  const moves = trace.steps.slice(0, position + 1).flatMap((step) => step.moves);
  const machines = [...new Map(moves.map((move) => [move.machine, move])).values()];
  for (const id of machines.flatMap((machine) => machine.ids)) $(id)?.classList.add("active");
  const flying = trace.messages.filter((m) => m.sent <= position && position < (m.ended ?? Infinity));
  chips("states", machines.map((m) => `${m.machine}: ${m.states}`));
  chips("flying", flying.map((m) => m.text));
  $("position").textContent = `Step ${position} of ${last}`;
  $("step").textContent = trace.steps[position].text;
  $("back").ariaDisabled = position === 0;
  $("next").ariaDisabled = position === last;
  for (const part of finding.querySelectorAll("figure [class*=step]")) {
    part.classList.toggle("now", stepOf(part) === position);
    part.classList.toggle("ahead", stepOf(part) > position);
  }
}

function select(chosen) {
  if (chosen === finding) return;
  finding = chosen;
  trace = chosen?.dataset.trace && JSON.parse(chosen.dataset.trace);
  show(0);
}

for (const details of document.querySelectorAll("details")) {
  details.ontoggle = () => select(details.open ? details : document.querySelector("details[open]"));
  details.onclick = (event) => {
    const part = event.target.closest("figure [class*=step]");
    if (part) show(stepOf(part));
  };
}
const first = document.querySelector("details[data-trace]");
if (first) first.open = true;
select(first);

const keys = {
  ArrowLeft: ($("back").onclick = () => show(position - 1)),
  ArrowRight: ($("next").onclick = () => show(position + 1)),
  "+": ($("in").onclick = () => zoom(1.3)),
  "-": ($("out").onclick = () => zoom(1 / 1.3)),
  0: ($("fit").onclick = fit),
};
const pans = { ArrowLeft: [-60, 0], ArrowRight: [60, 0], ArrowUp: [0, -60], ArrowDown: [0, 60] };

document.onkeydown = (event) => {
  if (event.ctrlKey || event.altKey || event.metaKey || event.target.closest(".matrix, pre")) return;
  if (event.shiftKey && pans[event.key]) pan(...pans[event.key]);
  else if (keys[event.key]) keys[event.key]();
  else return;
  event.preventDefault();
};
