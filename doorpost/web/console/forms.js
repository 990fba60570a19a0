// Form fields, forms, and dialogs that contain a form.
import { box, button, h, whileBusy } from "./dom.js";

export const inputField = (label, name, attributes) =>
  h("label", null, label, h("input", { name, ...attributes }));

export function selectField(label, name, options, selected) {
  const items = Object.entries(options).map(([value, text]) =>
    h("option", { value, selected: value === selected }, text),
  );
  return h("label", null, label, h("select", { name }, items));
}

export function checkboxGroup(label, name, options, selected) {
  const checkbox = (value) =>
    h("input", { type: "checkbox", name, value, checked: selected.includes(value) });
  const items = options.map((value) => h("label", { class: "checkbox" }, checkbox(value), value));
  return h("fieldset", null, h("legend", null, label), box("row", items));
}

// A select, followed by the fields that `fieldsByValue` has for the chosen value.
export function selectWithFields(label, name, options, fieldsByValue) {
  const select = selectField(label, name, options);
  const extra = box("stack");
  select.addEventListener("change", ({ target }) =>
    extra.replaceChildren(...(fieldsByValue[target.value] ?? [])),
  );
  return [select, extra];
}

// Calls `submit` with the values as an object and as FormData, which keeps repeated names, and
// ignores further submits until it has finished. If it throws, the form shows the error's message.
export function form(fields, submitLabel, submit, ...otherButtons) {
  const errorNotice = h("p", { class: "notice bad", role: "alert" });
  const submitButton = h("button", { class: "primary" }, submitLabel);
  const onsubmit = async (event) => {
    event.preventDefault();
    if (submitButton.ariaBusy) return;
    const data = new FormData(event.target);
    errorNotice.textContent = "";
    try {
      await whileBusy(submitButton, () => submit(Object.fromEntries(data), data));
    } catch (error) {
      errorNotice.textContent = error.message;
      errorNotice.scrollIntoView({ block: "nearest" });
    }
  };
  return h("form", { onsubmit }, fields, errorNotice, box("row end", otherButtons, submitButton));
}

// Takes away every way to close the dialog until `job` has finished.
async function whileLocked(dialog, cancelButton, job) {
  // A browser lets a page refuse only the first `cancel` event, so the key itself is caught too.
  const ignoreEscape = (event) => event.key === "Escape" && event.preventDefault();
  addEventListener("keydown", ignoreEscape);
  dialog.setAttribute("closedby", "none");
  cancelButton.hidden = true;
  try {
    await job();
  } finally {
    removeEventListener("keydown", ignoreEscape);
    dialog.removeAttribute("closedby");
    cancelButton.hidden = false;
  }
}

// The dialog closes once `submit` succeeds. Without `submit`, its one button just closes it.
// A request that has been sent cannot be called back, so there is no Cancel while `submit` runs.
// A `submit` that changes nothing may be `cancellable`: it must then heed its third argument, a
// signal that aborts when the dialog closes, as by passing it to `send`.
export function openDialog(title, fields, submitLabel, submit, { cancellable = false } = {}) {
  // A second tap may come while the first is still fetching what the dialog shows.
  const twin = [...document.querySelectorAll("dialog[open]")].find(
    (each) => each.ariaLabel === title && !each.querySelector("[aria-busy]"),
  );
  if (twin) return twin;
  const closed = new AbortController();
  const cancel = submit && button("Cancel", () => dialog.close());
  const submitAndClose = async (values, data) => {
    const job = () => submit(values, data, closed.signal);
    if (submit) await (cancellable ? job() : whileLocked(dialog, cancel, job));
    dialog.close();
  };
  const onclose = () => {
    closed.abort();
    dialog.remove();
  };
  const content = form([h("h2", null, title), fields], submitLabel, submitAndClose, cancel);
  const dialog = h("dialog", { "aria-label": title, onclose }, content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
