// The month that the attendance pages show, and its controls.
import { url } from "../api.js";
import { box, h } from "../dom.js";
import { place, reload, remember } from "../route.js";
import { dayOf, today } from "../format.js";

export const month = () =>
  /^\d{4}-\d\d$/.test(place().month) ? place().month : today().slice(0, 7);

function dayAt(monthsOn, day) {
  const [year, number] = month().split("-").map(Number);
  return new Date(Date.UTC(year, number - 1 + monthsOn, day)).toISOString().slice(0, 10);
}

export const period = () => ({ from: dayAt(0, 1), to: dayAt(1, 0) });
export const dates = () =>
  Array.from({ length: Number(period().to.slice(8)) }, (_, n) => dayAt(0, n + 1));

export function stepper() {
  function step(label, text, by) {
    const onclick = () => {
      remember({ month: dayAt(by, 1).slice(0, 7) });
      reload();
    };
    return h("button", { "aria-label": label, onclick }, text);
  }
  const name = h("strong", null, dayOf(period().from, { month: "long", year: "numeric" }));
  return box("stepper", step("Previous month", "‹", -1), name, step("Next month", "›", 1));
}

export function exportLinks(query) {
  const link = (format, text) =>
    h("a", { class: "button", href: url("reports/days", { ...period(), ...query, format }) }, text);
  return [link("xlsx", "Export for Excel"), link("csv", "CSV")];
}
