// Building the page. Text from a log only ever becomes text nodes and attribute values.

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const indices = (count) => Array.from({ length: count }, (_, index) => index);
const isPresent = (value) => value !== null && value !== undefined && value !== false;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (isPresent(value)) element.setAttribute(name, value);
  }
  for (const child of children.flat(2).filter(isPresent)) element.append(child);
  return element;
}

// A function among the attributes listens to the event of that name.
function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function setChildren(element, ...children) {
  element.replaceChildren();
  return fill(element, {}, children);
}

function button(label, click, attributes = {}) {
  return html("button", { type: "button", click, ...attributes }, label);
}

// The data holds each table as an object of columns.
function rowAt(table, index) {
  return Object.fromEntries(Object.entries(table).map(([name, column]) => [name, column[index]]));
}

function rowsOfRun(table, run) {
  const rows = [];
  table.run.forEach((owner, index) => owner === run && rows.push(rowAt(table, index)));
  return rows;
}

// Runs `change`, which may rebuild elements. Those with the same `data-key` afterwards keep the
// focus, and stay open or closed.
function keepingFocus(change) {
  const focused = document.activeElement?.dataset.key;
  const folds = Array.from(document.querySelectorAll("details"), (fold) => [
    fold.firstElementChild.dataset.key,
    fold.open,
  ]);
  change();
  const find = (key) => key && document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  for (const [key, open] of folds) find(key)?.parentElement.toggleAttribute("open", open);
  if (document.activeElement === document.body) find(focused)?.focus({ preventScroll: true });
}

function goTo(section) {
  section.scrollIntoView();
  section.querySelector("h2").focus({ preventScroll: true });
}
