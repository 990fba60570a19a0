// Builds the console's elements. Strings become text nodes, never markup, since users supply them.

// Drops null and false, so that a caller can write `condition && element`.
const flattenChildren = (children) =>
  children.flat(Infinity).filter((child) => child != null && child !== false);

function populate(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value != null && value !== false)
      element.setAttribute(key, value === true ? "" : value);
  }
  element.append(...flattenChildren(children));
  return element;
}

// Creates an HTML element. An attribute such as `onclick` adds an event listener.
export const h = (tag, attributes, ...children) =>
  populate(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  populate(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
export const box = (classes, ...children) => h("div", { class: classes }, children);

const CONTROLS = "a, button:enabled, input, select, summary";
const focusKey = (control) =>
  control.getAttribute("aria-label") ?? control.textContent + (control.href ?? control.name);

// Runs `change`. If that removes the focused control, focuses the new control with the same label,
// or else the last control, so that a keyboard user does not lose their place.
export function preserveFocus(element, change) {
  const label = element.contains(document.activeElement) && focusKey(document.activeElement);
  const { selectionStart, selectionEnd } = document.activeElement;
  change();
  if (!label || (element.contains(document.activeElement) && document.activeElement !== element))
    return;
  const controls = [...element.querySelectorAll(CONTROLS)];
  const match = controls.find((control) => focusKey(control) === label);
  (match ?? controls.at(-1))?.focus({ preventScroll: true });
  if (selectionStart != null && match?.selectionStart != null)
    match.setSelectionRange(selectionStart, selectionEnd);
}

// Tells apart buttons that have the same label, by the row or card that they are in.
const placeKey = (control) =>
  focusKey(control) + control.closest("tr, li, .card")?.firstElementChild.textContent;

// Leaves the element alone if nothing has changed, so that polling keeps the focus and selection.
// A busy button outlasts a change, since its new twin would look idle and act a second time.
export function setChildren(element, ...children) {
  const staging = h("div", null, children);
  const twins = [...element.querySelectorAll("button[aria-busy]")].map((busy) => [
    busy,
    [...staging.querySelectorAll("button")].find((each) => placeKey(each) === placeKey(busy)),
  ]);
  for (const [, twin] of twins) twin?.setAttribute("aria-busy", "true");
  // eslint-disable-next-line no-restricted-properties -- This only reads the markup, to compare it.
  if (staging.innerHTML === element.innerHTML) return;
  preserveFocus(element, () => {
    for (const [busy, twin] of twins) twin?.replaceWith(busy);
    element.replaceChildren(...staging.childNodes);
  });
}

// Shows the element as busy until `job` has finished.
export async function whileBusy(element, job) {
  element.setAttribute("aria-busy", "true");
  try {
    return await job();
  } finally {
    element.removeAttribute("aria-busy");
  }
}

// Acts once. It ignores clicks while it is busy, and the second half of a double click, which may
// land on a button that has just taken another's place.
export function button(label, action, classes, attributes) {
  const onclick = (event) =>
    event.detail > 1 || element.ariaBusy || whileBusy(element, () => action(event));
  const element = h("button", { type: "button", class: classes, onclick, ...attributes }, label);
  return element;
}
export const badge = (text, tone) => h("span", { class: `badge ${tone}` }, text);
export const notice = (text, tone) => h("p", { class: `notice ${tone}` }, text);
export const hint = (text) => text && h("small", null, text);
export const emptyState = (text) => h("p", { class: "empty" }, text);
export const card = (title, ...children) =>
  h("section", { class: "card" }, title && h("h2", null, title), children);
export const definitionList = (pairs) =>
  h(
    "dl",
    null,
    Object.entries(pairs).map(([key, value]) => [h("dt", null, key), h("dd", null, value || "–")]),
  );

export function pageHeader(title, subtitle, ...actions) {
  document.title = `${title} · Doorpost`;
  const text = h(
    "div",
    null,
    h("h1", null, title),
    subtitle && h("p", { class: "quiet" }, subtitle),
  );
  return h("header", { class: "row apart" }, text, box("row", actions));
}

// On a phone, a table of more than three columns becomes a list whose cells carry their headings.
export function table(headings, rows, emptyText, classes = headings.length > 3 && "wide") {
  if (!rows.length) return emptyState(emptyText);
  const cell = (content, column) => {
    const label = typeof headings[column] === "string" && headings[column];
    return h(
      "td",
      { "data-label": label || null, class: content == null && "none" },
      content ?? "–",
    );
  };
  const head = h(
    "thead",
    null,
    h(
      "tr",
      null,
      headings.map((each) => h("th", null, each)),
    ),
  );
  const body = h(
    "tbody",
    null,
    rows.map((cells) => h("tr", null, cells.map(cell))),
  );
  return box("scroll", h("table", { class: classes }, head, body));
}

export function toast(text) {
  document.querySelector(".toast")?.remove();
  const element = h("p", { class: "toast", role: "status", popover: "manual" }, text);
  document.body.append(element);
  element.showPopover();
  setTimeout(() => element.remove(), 6000);
  return element;
}
