// The month that both attendance pages show, the buttons that change it, and its export links.
import { apiUrl } from "../api.js";
import { box, h } from "../dom.js";
import { formatDate, siteToday } from "../format.js";
import { currentRoute, redrawPage, setRouteParams } from "../route.js";

export const selectedMonth = () =>
  /^\d{4}-\d\d$/.test(currentRoute().month) ? currentRoute().month : siteToday().slice(0, 7);

// Day 0 is the last day of the month before.
function dateInMonth(monthOffset, day) {
  const [year, number] = selectedMonth().split("-").map(Number);
  return new Date(Date.UTC(year, number - 1 + monthOffset, day)).toISOString().slice(0, 10);
}

export const monthRange = () => ({ from: dateInMonth(0, 1), to: dateInMonth(1, 0) });
export const monthDates = () =>
  Array.from({ length: Number(monthRange().to.slice(8)) }, (_, n) => dateInMonth(0, n + 1));

export function monthStepper() {
  function step(label, text, monthOffset) {
    const onclick = () => {
      setRouteParams({ month: dateInMonth(monthOffset, 1).slice(0, 7) });
      redrawPage();
    };
    return h("button", { "aria-label": label, onclick }, text);
  }
  const name = h("strong", null, formatDate(monthRange().from, { month: "long", year: "numeric" }));
  return box("stepper", step("Previous month", "‹", -1), name, step("Next month", "›", 1));
}

export function exportLinks(query) {
  const link = (format, text) =>
    h(
      "a",
      { class: "button", href: apiUrl("reports/days", { ...monthRange(), ...query, format }) },
      text,
    );
  return [link("xlsx", "Export for Excel"), link("csv", "CSV")];
}
