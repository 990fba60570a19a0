// The month that the monthly pages show: its dates, its state, and the buttons that change it.
import { get } from "../../api.js";
import { box, button, h } from "../../dom.js";
import { countOf, formatDate, formatMonth, siteToday } from "../../format.js";
import { currentRoute, linkTo, redrawPage, setRouteParams } from "../../route.js";

const AGE_CHECK_MS = 20_000;
const OLD_AFTER_MIN = 10;

export const selectedMonth = () =>
  /^\d{4}-(0[1-9]|1[0-2])$/.test(currentRoute().month)
    ? currentRoute().month
    : siteToday().slice(0, 7);

// Day 0 is the last day of the month before.
function dateInMonth(monthOffset, day) {
  const [year, number] = selectedMonth().split("-").map(Number);
  return new Date(Date.UTC(year, number - 1 + monthOffset, day)).toISOString().slice(0, 10);
}

export const monthRange = () => ({ from: dateInMonth(0, 1), to: dateInMonth(1, 0) });
export const monthDates = () =>
  Array.from({ length: Number(monthRange().to.slice(8)) }, (_, n) => dateInMonth(0, n + 1));

export const monthLink = (page, text, attributes) =>
  h("a", { href: linkTo(page, null, { month: selectedMonth() }), ...attributes }, text);

function ageInWords(minutes) {
  if (minutes < 1) return "just now";
  return `${minutes < 60 ? `${minutes} min` : countOf(Math.floor(minutes / 60), "hour")} ago`;
}

// A large site's month takes seconds to work out, and rows that moved by themselves would catch a
// click. So these pages do not poll, and say how old they are.
function pageAge() {
  const loadedMs = Date.now();
  const text = h("span");
  function draw() {
    const minutes = Math.floor((Date.now() - loadedMs) / 60_000);
    text.textContent = `Loaded ${ageInWords(minutes)}`;
    text.classList.toggle("old", minutes >= OLD_AFTER_MIN);
  }
  const timer = setInterval(() => (text.isConnected ? draw() : clearInterval(timer)), AGE_CHECK_MS);
  draw();
  return h("small", { class: "screen-only" }, text, " · ", button("Refresh", redrawPage, "link"));
}

export function monthStepper() {
  function step(label, text, monthOffset) {
    const onclick = () => {
      setRouteParams({ month: dateInMonth(monthOffset, 1).slice(0, 7), offset: 0, date: null });
      redrawPage();
    };
    return h("button", { "aria-label": label, onclick }, text);
  }
  const name = box("lines", h("strong", null, formatMonth(selectedMonth())), pageAge());
  return box("stepper", step("Previous month", "‹", -1), name, step("Next month", "›", 1));
}

// The month's closing, with who closed it and when, or undefined while it is open.
export const getClosing = async () =>
  (await get("months")).find((each) => each.month === selectedMonth());

export const getDepartments = async () =>
  (await get("attendance", { ...monthRange(), limit: 1 })).departments;

// Lets a grid of seven columns, from Monday to Sunday, put the month's first day in its column.
export function startOnWeekday(element) {
  element.style.setProperty("--first-weekday", new Date(monthRange().from).getUTCDay() || 7);
  return element;
}

// The first of January 2024 was a Monday.
export const weekdayHeadings = () =>
  box(
    "weekdays",
    [1, 2, 3, 4, 5, 6, 7].map((day) =>
      h("small", null, formatDate(`2024-01-0${day}`, { weekday: "short" })),
    ),
  );
