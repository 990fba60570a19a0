// One person's month, and correcting it.
import { get, may, personPath, report, send } from "../api.js";
import { box, button, card, h, heading, table } from "../dom.js";
import { ask, choice, field } from "../forms.js";
import { linkTo, place, reload, remember } from "../route.js";
import { clockOf, dayOf, nameOf, sentence, statusBadge } from "../format.js";
import { exportLinks, month, period, stepper } from "./month-controls.js";

const DIRECTIONS = { in: "In", out: "Out", "": "A door used both ways" };

function correct(title, fields, action, body) {
  ask(
    title,
    [fields, field("Reason", "reason", { required: true, maxlength: 500 })],
    action,
    async (values) => {
      await send("POST", "corrections", { ...body(values), reason: values.reason });
      reload();
    },
  );
}

function add({ person_id, date }) {
  const fields = [
    field("Time", "time", { type: "datetime-local", required: true, value: `${date}T09:00` }),
    choice("Direction", "direction", DIRECTIONS),
  ];
  correct("Add a passage", fields, "Add", ({ time, direction }) => ({
    kind: "add",
    person_id,
    time,
    direction: direction || null,
  }));
}

const excuse = ({ person_id, date }) =>
  correct(`Excuse ${dayOf(date)}`, [], "Excuse", () => ({ kind: "excuse", person_id, date }));
const undo = (target, title, action) =>
  correct(title, [], action, () => ({ kind: "void", target }));

// A night's passages lie on two dates.
const timeOn = (date, time) =>
  time &&
  (time.startsWith(date)
    ? clockOf(time)
    : `${dayOf(time.slice(0, 10), { weekday: "short" })} ${clockOf(time)}`);

async function openDay(day) {
  const passages = await report("counted", {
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
    timeOn(day.date, each.time),
    [each.camera ?? "Added by hand", each.direction && ` · ${each.direction}`],
    action("Void", () => undo(each.id, "Void this passage", "Void"), "small"),
  ]);
  const actions = box(
    "row",
    action("Add a passage", () => add(day)),
    action("Excuse the day", () => excuse(day)),
  );
  const content = [table(["Time", "Where", ""], rows, "No camera saw them."), actions];
  const dialog = ask(dayOf(day.date, { dateStyle: "full" }), content, "Close");
}

function dayRow(day) {
  const minutes = (count) => (count ? `${count} min` : null);
  const attributes = {
    class: "small",
    "aria-label": `Correct ${dayOf(day.date)}`,
    onclick: () => openDay(day),
  };
  return [
    dayOf(day.date),
    statusBadge(day.status),
    timeOn(day.date, day.first_in),
    timeOn(day.date, day.last_out),
    day.hours?.toFixed(2),
    minutes(day.late_min),
    minutes(day.left_early_min),
    day.note && h("small", null, sentence(day.note)),
    may("operator") ? h("button", attributes, "Correct") : "",
  ];
}

function correctionRows(made) {
  const undone = new Set(made.map((each) => each.target));
  return made.map((each) => {
    const what = {
      add: `Added ${clockOf(each.time)}`,
      void: `Voided ${clockOf(each.time)}`,
      excuse: "Excused",
    }[each.kind];
    const stands = !undone.has(each.id);
    return [
      dayOf(each.time.slice(0, 10)),
      h("span", { class: !stands && "void" }, what),
      each.reason,
      `${each.by}, ${dayOf(each.made.slice(0, 10))}`,
      may("operator") && stands
        ? button("Undo", () => undo(each.id, "Undo this correction", "Undo"), "small")
        : "",
    ];
  });
}

export async function days(id) {
  const query = { ...period(), person_id: id };
  const reports = ["days", "totals", "corrections"].map((kind) => report(kind, query));
  const [known, own, [total], made] = await Promise.all([get(personPath(id)), ...reports]);
  const asked = own.find((day) => day.date === place().day);
  remember({ day: null });
  if (asked && may("operator")) openDay(asked);
  const links = [
    h("a", { href: linkTo("attendance", null, { month: month() }) }, "Everyone"),
    " · ",
    h("a", { href: linkTo("people", id) }, "Their record"),
  ];
  const headings = ["Day", "Status", "In", "Out", "Hours", "Late", "Left early", "Note", ""];
  return [
    heading(nameOf(known), links, exportLinks({ person_id: id })),
    card(
      null,
      box("row apart", stepper(), h("strong", null, `${(total?.hours ?? 0).toFixed(1)} hours`)),
      table(headings, own.map(dayRow), "There is nothing for this month."),
    ),
    made.length > 0 &&
      card("Corrections", table(["Day", "What", "Reason", "By", ""], correctionRows(made))),
  ];
}
