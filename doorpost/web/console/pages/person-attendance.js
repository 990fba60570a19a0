// One person's attendance for a month, and the dialogs that correct it.
import { get, getReport, hasRole, personPath } from "../api.js";
import { box, button, card, h, pageHeader, table } from "../dom.js";
import { capitalise, displayName, formatClockTime, formatDate, statusBadge } from "../format.js";
import { inputField, openDialog, selectField } from "../forms.js";
import { currentRoute, linkTo, setRouteParams } from "../route.js";
import { openCorrectionDialog, voidEntry, voidPassage } from "./correction-dialogs.js";
import { exportLinks, monthRange, monthStepper, selectedMonth } from "./month-controls.js";
import { spoofsTable } from "./refused.js";

const DIRECTIONS = { in: "In", out: "Out", "": "Not known (a door used both ways)" };

function addPassage({ person_id, date }) {
  const fields = [
    inputField("Time", "time", { type: "datetime-local", required: true, value: `${date}T09:00` }),
    selectField("Direction", "direction", DIRECTIONS),
  ];
  openCorrectionDialog("Add a passage", fields, "Add", ({ time, direction }) => ({
    kind: "add",
    person_id,
    time,
    direction: direction || null,
  }));
}

const excuseDay = ({ person_id, date }) =>
  openCorrectionDialog(`Excuse ${formatDate(date)}`, [], "Excuse", () => ({
    kind: "excuse",
    person_id,
    date,
  }));

// A night shift spans two dates, so a time on another date gets its weekday.
const formatTimeOnDay = (date, time) =>
  time &&
  (time.startsWith(date)
    ? formatClockTime(time)
    : `${formatDate(time.slice(0, 10), { weekday: "short" })} ${formatClockTime(time)}`);

async function openDayDialog(day) {
  const passages = await getReport("counted", {
    from: day.date,
    to: day.date,
    person_id: day.person_id,
  });
  const action = (label, next, classes) =>
    button(
      label,
      () => {
        dialog.close();
        next();
      },
      classes,
    );
  const rows = passages.map((each) => [
    formatTimeOnDay(day.date, each.time),
    [each.camera ?? "Added by hand", each.direction && ` · ${each.direction}`],
    action("Void", () => voidPassage(each.id), "small"),
  ]);
  const actions = box(
    "row",
    action("Add a passage", () => addPassage(day)),
    action("Excuse the day", () => excuseDay(day)),
  );
  const content = [
    table(
      ["Time", "Where", ""],
      rows,
      "No camera saw them on this day. If they were here, add a passage.",
    ),
    actions,
  ];
  const dialog = openDialog(formatDate(day.date, { dateStyle: "full" }), content, "Close");
}

function dayRow(day) {
  const minutes = (count) => (count ? `${count} min` : null);
  const attributes = {
    class: "small",
    "aria-label": `Correct ${formatDate(day.date)}`,
    onclick: () => openDayDialog(day),
  };
  return [
    formatDate(day.date),
    statusBadge(day.status),
    formatTimeOnDay(day.date, day.first_in),
    formatTimeOnDay(day.date, day.last_out),
    day.hours?.toFixed(2),
    minutes(day.late_min),
    minutes(day.left_early_min),
    day.note && h("small", null, capitalise(day.note)),
    hasRole("operator") ? h("button", attributes, "Correct") : "",
  ];
}

function correctionRows(corrections) {
  const undone = new Set(corrections.map((each) => each.target));
  return corrections.map((each) => {
    const what = {
      add: `Added ${formatClockTime(each.time)}`,
      accept: `Accepted ${formatClockTime(each.time)}`,
      void: `Voided ${formatClockTime(each.time)}`,
      excuse: "Excused",
    }[each.kind];
    const isInEffect = !undone.has(each.id);
    return [
      formatDate(each.time.slice(0, 10)),
      h("span", { class: !isInEffect && "void" }, what),
      each.reason,
      `${each.by}, ${formatDate(each.made.slice(0, 10))}`,
      hasRole("operator") && isInEffect
        ? button("Undo", () => voidEntry(each.id, "Undo this correction", "Undo"), "small")
        : "",
    ];
  });
}

export async function personAttendancePage(id) {
  const query = { ...monthRange(), person_id: id };
  const reports = ["days", "totals", "corrections", "spoofs"].map((kind) => getReport(kind, query));
  const [person, days, [total], corrections, spoofs] = await Promise.all([
    get(personPath(id)),
    ...reports,
  ]);
  const linkedDay = days.find((day) => day.date === currentRoute().day);
  setRouteParams({ day: null });
  if (linkedDay && hasRole("operator")) openDayDialog(linkedDay);
  const links = [
    h("a", { href: linkTo("attendance", null, { month: selectedMonth() }) }, "Everyone"),
    " · ",
    h("a", { href: linkTo("people", id) }, "Their record"),
  ];
  const headings = ["Day", "Status", "In", "Out", "Hours", "Late", "Left early", "Note", ""];
  return [
    pageHeader(displayName(person), links, exportLinks({ person_id: id })),
    card(
      null,
      box(
        "row apart",
        monthStepper(),
        h("strong", null, `${(total?.hours ?? 0).toFixed(1)} hours`),
      ),
      table(headings, days.map(dayRow), "There is no attendance for them in this month."),
    ),
    spoofs.length > 0 && card("Refused faces", spoofsTable(spoofs)),
    corrections.length > 0 &&
      card("Corrections", table(["Day", "What", "Reason", "By", ""], correctionRows(corrections))),
  ];
}
