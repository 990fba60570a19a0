// Building blocks. Text is only ever added as text, never as markup.

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

function made(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(key, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

export const h = (tag, attributes, ...children) => made(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  made(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
export const box = (classes, ...children) => h("div", { class: classes }, children);

// Leaves the element alone if nothing has changed, so that a refresh does not steal the focus.
export function fill(element, ...children) {
  const fresh = h("div", null, children);
  if (fresh.innerHTML !== element.innerHTML) element.replaceChildren(...fresh.childNodes);
}

export const button = (label, onclick, classes) => h("button", { type: "button", class: classes, onclick }, label);
export const badge = (text, tone) => h("span", { class: `badge ${tone}` }, text);
export const notice = (text, tone) => h("p", { class: `notice ${tone}` }, text);
export const empty = (text) => h("p", { class: "empty" }, text);
export const card = (title, ...children) => h("section", { class: "card" }, title && h("h2", null, title), children);
export const facts = (pairs) =>
  h("dl", null, Object.entries(pairs).map(([key, value]) => [h("dt", null, key), h("dd", null, value || "–")]));

export function heading(title, subtitle, ...actions) {
  document.title = `${title} · Doorpost`;
  const text = h("div", null, h("h1", null, title), subtitle && h("p", { class: "quiet" }, subtitle));
  return h("header", { class: "row apart" }, text, box("row", actions));
}

export function table(headings, rows, ifNone, classes) {
  if (!rows.length) return empty(ifNone);
  const line = (tag, cells) => h("tr", null, cells.map((cell) => h(tag, null, cell ?? "–")));
  const body = h("tbody", null, rows.map((cells) => line("td", cells)));
  return box("scroll", h("table", { class: classes }, h("thead", null, line("th", headings)), body));
}

export function pager(offset, size, total, go) {
  const step = (label, to) => h("button", { class: "small", disabled: to < 0 || to >= total, onclick: () => go(to) }, label);
  const shown = `${offset + 1}–${Math.min(offset + size, total)} of ${total.toLocaleString()}`;
  return total > size && box("row end", h("small", null, shown), step("Previous", offset - size), step("Next", offset + size));
}

export function searchBox(onChange) {
  let timer;
  const oninput = (event) => {
    clearTimeout(timer);
    timer = setTimeout(() => onChange(event.target.value), 200);
  };
  const label = "Search by name, id or department";
  return h("input", { type: "search", class: "grow", placeholder: label, "aria-label": label, oninput });
}

export const field = (label, name, attributes) => h("label", null, label, h("input", { name, ...attributes }));

export function choice(label, name, options, chosen) {
  const items = Object.entries(options).map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("label", null, label, h("select", { name }, items));
}

// `submit` gets the values. If it throws, the form stays and shows why.
export function form(fields, action, submit, ...otherButtons) {
  const problem = h("p", { class: "notice bad", role: "alert" });
  const go = h("button", { class: "primary" }, action);
  const onsubmit = async (event) => {
    event.preventDefault();
    go.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
    } catch (error) {
      problem.textContent = error.message;
    }
    go.disabled = false;
  };
  return h("form", { onsubmit }, fields, problem, box("row end", otherButtons, go));
}

export function ask(title, fields, action, submit) {
  const done = async (values) => {
    await submit?.(values);
    dialog.close();
  };
  const cancel = submit && button("Cancel", () => dialog.close());
  const content = form([h("h2", null, title), fields], action, done, cancel);
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function toast(text) {
  document.querySelector(".toast")?.remove();
  const element = h("p", { class: "toast", role: "status", popover: "manual" }, text);
  document.body.append(element);
  element.showPopover();
  setTimeout(() => element.remove(), 6000);
}

export const reload = () => dispatchEvent(new Event("hashchange"));
