// One section is open at a time: a finding, whose trace is stepped through, or a sandbox.
const sections = [...document.querySelectorAll("details[name=section]")];
const narrow = matchMedia("(max-width: 800px)");
const stage = $("stage");
let section, trace, sandbox, position = 0;

function duration(seconds) {
  let [rest, text] = [Math.round(seconds * 1e6), ""];
  for (const [unit, size] of [["d", 864e8], ["h", 36e8], ["m", 6e7], ["s", 1e6]]) {
    if (rest >= size) text += Math.floor(rest / size) + unit;
    rest %= size;
  }
  return text + (rest ? `${rest / 1000}ms` : "") || "0s";
}

const chip = (textContent, className = "") => element("span", { textContent, className: `chip ${className}` });
const stepOf = (part) => Number(part.getAttribute("class").match(/step(\d+)/)[1]);
const titleOf = (details) => details.querySelector("summary b").textContent;

function tell({ places, step, changed, flying, time, marks, count }) {
  light(places, step, changed);
  const state = (place) => `${place.machine}: ${place.states}${place.data ? ` (${place.data})` : ""}`;
  $("states").replaceChildren(...places.map((place) => chip(state(place))));
  $("flying").replaceChildren(...(flying.length ? flying.map((text) => chip(text)) : ["nothing"]));
  $("time").textContent = time;
  $("position").textContent = count;
  const refusal = step.refusal ? [chip(step.refusal, "bad")] : [];
  $("step").replaceChildren(...marks, ...refusal, [step.text, step.effect].filter(Boolean).join(": "));
}

function showTrace() {
  const last = trace.steps.length - 1;
  position = Math.min(Math.max(position, 0), last);
  const step = trace.steps[position];
  const moves = trace.steps.slice(0, position + 1).flatMap((each) => each.places);
  const flying = trace.messages.filter((m) => m.sent <= position && position < (m.ended ?? Infinity));
  const marks = [];
  if (position === last) marks.push(chip("the bug shows here", "bug"));
  else if (position === trace.blamed) marks.push(chip("it goes wrong here", "bug"));
  const wait = position === last && trace.until ? `, and then nothing until ${duration(trace.until)}` : "";
  tell({
    places: [...new Map(moves.map((place) => [place.machine, place])).values()],
    step, marks,
    changed: step.places[0],
    flying: flying.map((message) => message.text),
    time: duration(step.at) + wait,
    count: `Step ${position} of ${last}`,
  });
  $("back").ariaDisabled = position === 0;
  $("next").ariaDisabled = position === last;
  for (const part of section.querySelectorAll("figure [class*=step]")) {
    part.classList.toggle("now", stepOf(part) === position);
    part.classList.toggle("ahead", stepOf(part) > position);
  }
}

function choiceButton(choice, textContent) {
  const onclick = () => {
    sandbox.take(choice.number);
    show();
    section.querySelector(".choices").focus({ preventScroll: true });
  };
  const effect = [choice.wait && choice.kind !== "deadline" && `after ${duration(choice.wait)}`, choice.effect];
  const small = element("small", { textContent: effect.filter(Boolean).join(", ") });
  return element("button", { onclick }, textContent, small);
}

function* choiceRows(flying) {
  const row = (textContent, buttons) => element("div", { className: "row" }, element("b", { textContent }), ...buttons);
  const choices = sandbox.choices;
  const verbs = { deliver: "deliver", redeliver: "repeat", lose: "lose" };
  const free = choices.filter((choice) => choice.about === null);
  const groups = { Send: ["send", "deliver"], Time: ["deadline"], Next: ["always", "start"] };
  for (const [name, kinds] of Object.entries(groups)) {
    const own = free.filter((choice) => kinds.includes(choice.kind));
    if (own.length) yield row(name, own.map((choice) => choiceButton(choice, choice.text)));
  }
  for (const [place, message] of flying.entries()) {
    const own = choices.filter((choice) => choice.about === place);
    if (own.length) yield row(message.text, own.map((choice) => choiceButton(choice, verbs[choice.kind])));
  }
}

function showSandbox() {
  const { spot, graph, chosen } = sandbox;
  const step = chosen.at(-1) ?? { text: "the start" };
  const [places, flying] = [spot.places, spot.flying].map((parts) => parts.map((part) => graph.parts[part]));
  const found = new Set([...(step.findings ?? []), ...(spot.findings ?? [])]);
  const waiting = sandbox.flyingInOrder.filter((message) => message.kind !== "copy");
  tell({
    places, step,
    changed: places.find((place) => place.machine === step.machine) ?? places[0],
    flying: waiting.map((message) => `${message.text} ${message.kind}`.trim()),
    time: duration(sandbox.time),
    marks: [...found].map((number) => chip(titleOf($(`finding-${number}`)), "bug")),
    count: `Step ${chosen.length}`,
  });
  $("back").ariaDisabled = !chosen.length;
  const notes = [
    !spot.choices && "The graph in this page was cut short here. Undo a step, or go on with stateward run.",
    spot.held && "Some steps are left out: a queue is full, or there is no place for one more instance.",
    spot.choices?.length === 0 && !spot.held && "Nothing more can happen.",
  ];
  section.querySelector(".choices").replaceChildren(
    ...choiceRows(flying),
    ...notes.filter(Boolean).map((textContent) => element("p", { textContent, className: "note" })),
  );
  section.querySelector(".script").textContent = sandbox.script();
  section.querySelector("select").value = sandbox.seed;
}

function show() {
  $("player").hidden = !trace && !sandbox;
  $("next").hidden = Boolean(sandbox);
  $("back").textContent = sandbox ? "← Undo" : "← Back";
  if (section) $("title").textContent = titleOf(section);
  if (trace) showTrace();
  else if (sandbox) showSandbox();
  else light([], {});
  const fields = section ? [section.id.replace("-", "=")] : [];
  if (trace) fields.push(`step=${position}`);
  if (sandbox) fields.push(`run=${[sandbox.seed, ...sandbox.chosen.map((choice) => choice.number)].join(".")}`);
  history.replaceState(null, "", `#${fields.join("&")}`);
}

// On a phone there is no room beside the report, so the diagram goes into what is open.
function placeStage() {
  const slot = narrow.matches && section?.querySelector(".slot");
  const home = slot || $("stage-home");
  if (stage.parentNode !== home) home.append(stage);
}

function select(chosen) {
  section = chosen;
  for (const each of sections) each.open = each === chosen;
  trace = chosen?.dataset.trace && JSON.parse(chosen.dataset.trace);
  sandbox = chosen?.dataset.graph && new Sandbox(JSON.parse(chosen.dataset.graph));
  position = 0;
  placeStage();
}

function followAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const named = sections.find((each) => given.get(each.id.split("-")[0]) === each.id.split("-")[1]);
  select(named ?? sections.find((each) => each.dataset.trace || each.dataset.graph));
  position = Number.parseInt(given.get("step")) || 0;
  if (sandbox && given.has("run")) {
    const [seed, ...numbers] = given.get("run").split(".").map(Number);
    sandbox.restart(sandbox.graph.seeds[seed] ? seed : 0);
    for (const number of numbers) sandbox.take(number);
  }
  show();
  named?.scrollIntoView({ block: narrow.matches ? "start" : "nearest" });
}

function move(by) {
  if (sandbox && by < 0) sandbox.undo();
  position += by;
  show();
}

for (const details of sections) {
  details.ontoggle = () => {
    if (details.open === (details === section)) return;
    select(details.open ? details : sections.find((each) => each.open));
    show();
    if (narrow.matches) section?.scrollIntoView();
  };
  details.onclick = (event) => {
    const part = event.target.closest("figure [class*=step]");
    if (part) move(stepOf(part) - position);
  };
  details.querySelector("select")?.addEventListener("change", (event) => {
    sandbox.restart(Number(event.target.value));
    show();
  });
  details.querySelector(".again")?.addEventListener("click", () => {
    sandbox.restart(sandbox.seed);
    show();
  });
  details.querySelector(".copy")?.addEventListener("click", () => {
    getSelection().selectAllChildren(details.querySelector(".script"));
    navigator.clipboard?.writeText(sandbox.script()).catch(() => {}); // it is selected, at least
  });
}
$("back").onclick = () => move(-1);
$("next").onclick = () => move(1);
narrow.onchange = placeStage;
onhashchange = followAddress;
followAddress();

const keys = { ArrowLeft: $("back"), ArrowRight: $("next"), "+": $("in"), "-": $("out"), 0: $("fit") };
const pans = { ArrowLeft: [-60, 0], ArrowRight: [60, 0], ArrowUp: [0, -60], ArrowDown: [0, 60] };
let hasTabbed = false; // then the arrows scroll a table, which a keyboard has no other way to do
document.onpointerdown = () => (hasTabbed = false);
document.onkeydown = (event) => {
  hasTabbed ||= event.key === "Tab";
  const isTheirs = event.target.closest(hasTabbed ? ".matrix, pre, select" : "select");
  if (event.ctrlKey || event.altKey || event.metaKey || isTheirs) return;
  if (event.shiftKey && pans[event.key]) pan(...pans[event.key]);
  else if (keys[event.key]) keys[event.key].click();
  else return;
  event.preventDefault();
};
