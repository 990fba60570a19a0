// The dialog that shows one person's day, and leads to each way of correcting it.
import { get, hasRole } from "../../api.js";
import { badge, box, button, h, notice, table } from "../../dom.js";
import {
  capitalise,
  displayName,
  estimate,
  formatDate,
  formatTimeOnDay,
  siteToday,
  statusBadge,
  zoneOfSite,
} from "../../format.js";
import { inputField, openDialog, selectField } from "../../forms.js";
import { linkTo } from "../../route.js";
import { bookLeave, changeShift } from "./calendar-dialogs.js";
import { CAUSES } from "./causes.js";
import { openCorrectionDialog, voidPassage } from "./correction-dialogs.js";
import { acceptSpoof } from "./refused.js";

const DIRECTIONS = { in: "In", out: "Out", "": "Not known (a door used both ways)" };
const STATES = {
  counted: ["Counts", "good"],
  estimate: ["Estimated", "incomplete"],
  repeat: ["Not counted", "plain"],
  void: ["Void", "plain"],
  spoof: ["Refused", "bad"],
  future: ["Dated ahead", "warn"],
};

function addPassage(person, date, missing) {
  const value = missing?.time.slice(0, 16) ?? `${date}T09:00`;
  const fields = [
    h("p", { class: "quiet" }, `For ${displayName(person)}`),
    inputField("Time", "time", { type: "datetime-local", required: true, value }),
    selectField("Direction", "direction", DIRECTIONS, missing?.direction),
  ];
  openCorrectionDialog("Add a passage", fields, "Add", ({ time, direction }) => ({
    kind: "add",
    person_id: person.person_id,
    time,
    direction: direction || null,
  }));
}

function excuseDay({ person_id }, date) {
  const text = "An excuse lifts an absence or lateness, and pays nothing. To pay, book leave.";
  openCorrectionDialog(`Excuse ${formatDate(date)}`, h("p", null, text), "Excuse", () => ({
    kind: "excuse",
    person_id,
    date,
  }));
}

function confirmStay({ person_id }, date) {
  const text = "No exit was missed, so all the time until their next exit counts as time inside.";
  openCorrectionDialog(
    "They stayed into the next day",
    h("p", null, text),
    "Confirm the stay",
    () => ({ kind: "stayed", person_id, date }),
  );
}

function summary(person, day) {
  const href = linkTo("review", null, { month: day.date.slice(0, 7), q: person.person_id });
  return [
    box(
      "row",
      statusBadge(day.status),
      day.shift && h("small", null, `Shift: ${day.shift}`),
      day.note && h("small", null, capitalise(day.note)),
    ),
    day.review && notice([`${CAUSES[day.review]}. `, h("a", { href }, "Review it")], "warn"),
  ];
}

// `day` is the day's row in the report, which a date that is still to come may lack.
export async function openDayDialog(person, date, day, signal) {
  const { passages, missing } = await get("attendance/day", { person_id: person.person_id, date });
  if (signal.aborted) return;
  const action = (label, next, classes) =>
    hasRole("operator") &&
    button(
      label,
      async () => {
        await next();
        dialog.close();
      },
      classes,
    );

  function passageRow(each) {
    const time = formatTimeOnDay(date, each.time);
    const source = each.camera ?? (each.state === "estimate" ? "Review" : "Added by hand");
    const text = (words) => h("span", { class: each.state === "void" && "void" }, words);
    return [
      each.state === "estimate" ? estimate(time) : text(time),
      text([source, each.direction && ` · ${each.direction}`]),
      badge(...STATES[each.state]),
      each.state === "spoof"
        ? action("Accept", () => acceptSpoof({ ...person, ...each }), "small")
        : each.state !== "void" && action("Void", () => voidPassage(person, each), "small"),
    ];
  }
  const missingRow = (each) => [
    estimate(formatTimeOnDay(date, each.time)),
    h("span", null, `Not seen · ${each.direction}`),
    badge("Missing", "warn"),
    action("Add", () => addPassage(person, date, each), "small"),
  ];
  const isIncomplete = day?.status === "incomplete";
  const rows = [
    ...passages.map((each) => [each.time, passageRow(each)]),
    ...(isIncomplete || day?.review ? missing : []).map((each) => [each.time, missingRow(each)]),
  ]
    .sort(([a], [b]) => Date.parse(a) - Date.parse(b))
    .map(([, row]) => row);

  const isToCome = date > siteToday(zoneOfSite(person.sites[0]));
  const actions = box(
    "row",
    !isToCome && action("Add a passage", () => addPassage(person, date, missing[0])),
    action("Excuse the day", () => excuseDay(person, date)),
    action("Book leave", () => bookLeave(person, date)),
    action("Change the shift", () => changeShift(person, date)),
    isIncomplete &&
      missing.at(-1)?.direction === "out" &&
      action("They stayed into the next day", () => confirmStay(person, date)),
  );
  const emptyText = isToCome
    ? "This day is still to come."
    : "No camera saw them on this day. If they were here, add a passage.";
  const content = [
    h("p", { class: "quiet" }, displayName(person)),
    day && summary(person, day),
    table(["Time", "Where", "", ""], rows, emptyText, "passages"),
    actions,
  ];
  const dialog = openDialog(formatDate(date, { dateStyle: "full" }), content, "Close");
}
