// Forms, and dialogs that hold one.
import { box, button, h } from "./dom.js";

export const field = (label, name, attributes) =>
  h("label", null, label, h("input", { name, ...attributes }));

export function choice(label, name, options, chosen) {
  const items = Object.entries(options).map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return h("label", null, label, h("select", { name }, items));
}

export function ticks(label, name, options, chosen) {
  const tick = (value) =>
    h("input", { type: "checkbox", name, value, checked: chosen.includes(value) });
  const items = options.map((value) => h("label", { class: "tick" }, tick(value), value));
  return h("fieldset", null, h("legend", null, label), box("row", items));
}

// `submit` gets the values, and the FormData. If it throws, the form stays and shows why.
export function form(fields, action, submit, ...otherButtons) {
  const problem = h("p", { class: "notice bad", role: "alert" });
  const go = h("button", { class: "primary" }, action);
  const onsubmit = async (event) => {
    event.preventDefault();
    const data = new FormData(event.target);
    go.disabled = true;
    try {
      await submit(Object.fromEntries(data), data);
    } catch (error) {
      problem.textContent = error.message;
    }
    go.disabled = false;
  };
  return h("form", { onsubmit }, fields, problem, box("row end", otherButtons, go));
}

export function ask(title, fields, action, submit) {
  const done = async (...values) => {
    await submit?.(...values);
    dialog.close();
  };
  const cancel = submit && button("Cancel", () => dialog.close());
  const content = form([h("h2", null, title), fields], action, done, cancel);
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
