// The diagram: pan and zoom move its view box, and a step lights its states and arrows.
const $ = (id) => document.getElementById(id);
const frame = $("diagram");
const svg = frame.querySelector("svg");
const view = svg.viewBox.baseVal;
const whole = { x: view.x, y: view.y, width: view.width, height: view.height };
const isZoomed = () => view.width < whole.width - 0.5;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function fit() {
  Object.assign(view, whole);
  frame.classList.remove("zoomed");
}

function zoom(factor, x, y) {
  const centre = { x: view.x + view.width / 2, y: view.y + view.height / 2 };
  const at = x === undefined ? centre : new DOMPoint(x, y).matrixTransform(svg.getScreenCTM().inverse());
  const scale = Math.min(Math.max(view.width / factor, 40), whole.width * 4) / view.width;
  view.x = at.x - (at.x - view.x) * scale;
  view.y = at.y - (at.y - view.y) * scale;
  view.width *= scale;
  view.height *= scale;
  frame.classList.toggle("zoomed", isZoomed());
}

function pan(right, down) {
  const scale = svg.getScreenCTM().a;
  view.x += right / scale;
  view.y += down / scale;
}

// A pinch on a trackpad comes as a wheel with Ctrl. While all is in view, the wheel is the page's.
frame.addEventListener("wheel", (event) => {
  const unit = event.deltaMode ? 16 : 1;
  if (event.ctrlKey || event.metaKey) {
    zoom(Math.exp(-Math.max(-30, Math.min(30, event.deltaY * unit)) / 100), event.clientX, event.clientY);
  } else if (isZoomed()) pan(event.deltaX * unit, event.deltaY * unit);
  else return;
  event.preventDefault();
}, { passive: false });

const grips = new Map();
frame.onpointerdown = (event) => {
  frame.setPointerCapture(event.pointerId);
  grips.set(event.pointerId, event);
};
frame.onpointerup = frame.onpointercancel = (event) => grips.delete(event.pointerId);
frame.onpointermove = (event) => {
  const before = grips.get(event.pointerId);
  if (!before) return;
  const other = [...grips.values()].find((grip) => grip !== before);
  const apart = (grip) => Math.hypot(grip.clientX - other.clientX, grip.clientY - other.clientY) || 1;
  if (other) zoom(apart(event) / apart(before), other.clientX, other.clientY);
  else if (event.pointerType === "mouse" || isZoomed()) {
    pan(before.clientX - event.clientX, before.clientY - event.clientY);
  }
  grips.set(event.pointerId, event);
};
// Two fingers are the diagram's, even where one scrolls the page.
frame.addEventListener("touchmove", (event) => {
  if (event.touches.length > 1) event.preventDefault();
}, { passive: false });

function bringIntoView(part) {
  if (!part || !isZoomed()) return;
  const [box, room] = [part.getBoundingClientRect(), frame.getBoundingClientRect()];
  if (box.left >= room.left && box.right <= room.right && box.top >= room.top && box.bottom <= room.bottom) return;
  pan(box.x + box.width / 2 - room.x - room.width / 2, box.y + box.height / 2 - room.y - room.height / 2);
}

// `changed` is the place that the view follows.
function light(places, step, changed) {
  for (const part of svg.querySelectorAll(".active, .taken, .refusing")) {
    part.classList.remove("active", "taken", "refusing");
  }
  for (const id of places.flatMap((place) => place.ids)) $(id)?.classList.add("active");
  for (const id of step.refusing ?? []) $(id)?.classList.add("refusing");
  for (const id of step.arrows ?? []) svg.querySelector(`.${id}`)?.classList.add("taken");
  bringIntoView(changed && $(changed.ids.at(-1)));
}

$("in").onclick = () => zoom(1.3);
$("out").onclick = () => zoom(1 / 1.3);
$("fit").onclick = fit;
