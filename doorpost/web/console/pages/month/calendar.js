// The Calendar page: a month's leave, holidays and changed shifts.
import { get, hasRole, mayActForEveryone } from "../../api.js";
import { box, button, card, h, pageHeader } from "../../dom.js";
import { countOf, formatDate, siteToday } from "../../format.js";
import { pagedList } from "../../paged-list.js";
import { currentRoute } from "../../route.js";
import { rowsFound } from "../../search.js";
import { addHoliday, addPublicHolidays, bookLeave, changeShift } from "./calendar-dialogs.js";
import { KINDS, entriesTable } from "./calendar-entries.js";
import {
  monthDates,
  monthRange,
  monthStepper,
  startOnWeekday,
  weekdayHeadings,
} from "./month-controls.js";

const PAGE_SIZE = 25;
const KIND_FILTERS = [
  ["", "All kinds"],
  ...Object.entries(KINDS).map(([kind, { label }]) => [kind, label]),
];

const entriesOn = (entries, date) =>
  entries.filter((each) => each.first <= date && date <= each.last);

function dayButton(date, entries, choose) {
  const { holiday = [], leave = [], shift = [] } = Object.groupBy(entries, (each) => each.kind);
  const peopleIn = (some) => new Set(some.map((each) => each.person_id)).size;
  const lines = [
    ...holiday.map((each) => [each.what, "holiday"]),
    leave.length > 0 && [`${peopleIn(leave)} on leave`, "leave"],
    shift.length > 0 && [countOf(peopleIn(shift), "changed shift"), "shift"],
  ].filter(Boolean);
  const isChosen = date === currentRoute().date;
  const attributes = {
    "aria-pressed": String(isChosen),
    onclick: () => choose(isChosen ? null : date),
  };
  return h(
    "button",
    attributes,
    h("span", { class: "visually-hidden" }, formatDate(date)),
    h(
      "span",
      { class: date === siteToday() && "today", "aria-hidden": "true" },
      Number(date.slice(8)),
    ),
    lines.map(([text, kind]) =>
      h("span", { class: `badge ${KINDS[kind].tone}`, title: text }, text),
    ),
  );
}

export async function calendarPage(signal) {
  const { entries } = await get("calendar", monthRange());
  const choose = (date) => list.change({ date });
  const list = pagedList(
    PAGE_SIZE,
    ({ q, offset, limit }) => {
      const { kind, date } = currentRoute();
      const ofKind = entries.filter((each) => !kind || each.kind === kind);
      const found = rowsFound(ofKind, q, ["person_id", "name", "what"]);
      const listed = date ? entriesOn(found, date) : found;
      const days = monthDates().map((each) => dayButton(each, entriesOn(found, each), choose));
      const emptyText = entries.length
        ? "Nothing matches. Change the day, the search or the kind."
        : "This month has no leave, holiday or changed shift.";
      const content = [
        box("", weekdayHeadings(), startOnWeekday(box("calendar", days))),
        entriesTable(listed.slice(offset, offset + limit), emptyText),
      ];
      return { total: listed.length, content };
    },
    signal,
    "Search by name or id",
  );
  await list.draw();
  return [
    pageHeader(
      "Calendar",
      "Leave, holidays and changed shifts.",
      mayActForEveryone() && [
        button("Add public holidays", addPublicHolidays),
        button("Add a holiday", () => addHoliday(currentRoute().date)),
      ],
      hasRole("operator") && [
        button("Change a shift", () => changeShift(null, currentRoute().date)),
        button("Book leave", () => bookLeave(null, currentRoute().date), "primary"),
      ],
    ),
    card(
      null,
      box("row", monthStepper(), list.search, list.filter("Kind", "kind", KIND_FILTERS)),
      list.results,
    ),
  ];
}
