// The table of leave, holidays and changed shifts.
import { hasRole, mayActForEveryone, send } from "../../api.js";
import { badge, button, h, table } from "../../dom.js";
import {
  capitalise,
  displayName,
  formatClockTime,
  formatDate,
  formatDuration,
  personLink,
} from "../../format.js";
import { openDialog } from "../../forms.js";
import { redrawPage } from "../../route.js";
import { selectedMonth } from "./month-controls.js";

export const KINDS = {
  leave: { label: "Leave", tone: "leave" },
  holiday: { label: "Holiday", tone: "good" },
  shift: { label: "Changed shift", tone: "plain" },
};

export const describeDays = ({ first, last }) =>
  first === last ? formatDate(first) : `${formatDate(first)} to ${formatDate(last)}`;

function describe({ kind, what, leave }) {
  if (!leave) return kind === "shift" && what === "off" ? "A day off" : what;
  const paid = leave.paid ? "paid" : "unpaid";
  const parts = [
    capitalise(leave.type),
    leave.type !== paid && paid,
    leave.half && `${leave.half} half of the day`,
    leave.minutes && `${formatDuration(leave.minutes)} hours a day`,
    leave.start && `from ${formatClockTime(leave.start)}`,
    leave.end && `until ${formatClockTime(leave.end)}`,
    what !== leave.type && what,
  ];
  return parts.filter(Boolean).join(", ");
}

const placeOf = ({ site }) => (site ? `Everyone at ${site}` : "Everyone");

function remove(entry) {
  const who = entry.person_id ? displayName(entry) : placeOf(entry);
  openDialog(
    `Remove this ${KINDS[entry.kind].label.toLowerCase()}?`,
    h("p", null, `${who}, ${describeDays(entry)}: ${describe(entry)}`),
    "Remove",
    () => send("DELETE", `calendar/${encodeURIComponent(entry.id)}`).then(redrawPage),
  );
}

function entryRow(entry) {
  const { label, tone } = KINDS[entry.kind];
  const mayRemove = entry.person_id ? hasRole("operator") : mayActForEveryone();
  return [
    describeDays(entry),
    entry.person_id
      ? personLink(entry, "attendance", { month: selectedMonth() })
      : h("span", null, placeOf(entry)),
    badge(label, tone),
    h("span", null, describe(entry)),
    mayRemove ? button("Remove", () => remove(entry), "small", { value: entry.id }) : "",
  ];
}

export const entriesTable = (entries, emptyText) =>
  table(["When", "Who", "Kind", "What", ""], entries.map(entryRow), emptyText);
