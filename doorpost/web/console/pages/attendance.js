// A month for everyone, or for one person with their corrections.
import { get, may, personPath, report, send, url } from "../api.js";
import { ask, box, button, card, choice, field, fill, h, heading, pager, reload, searchBox, table } from "../dom.js";
import { STATUSES, clockOf, dayOf, daysOfMonth, nameOf, personLink, sentence, statusBadge, today } from "../words.js";

const PAGE = 25;
let chosenMonth = null;

const month = () => chosenMonth ?? today().slice(0, 7);
const period = () => ({ from: daysOfMonth(month())[0], to: daysOfMonth(month()).at(-1) });
const monthName = () => dayOf(period().from, { month: "long", year: "numeric" });
const hoursOf = (days) => days.reduce((sum, day) => sum + (day.hours ?? 0), 0).toFixed(1);

function controls(query) {
  const step = (label, text, by) => h("button", { "aria-label": label, onclick: () => {
    const [year, number] = month().split("-").map(Number);
    chosenMonth = new Date(Date.UTC(year, number - 1 + by)).toISOString().slice(0, 7);
    reload();
  } }, text);
  const file = (format, text) => h("a", { class: "button", href: url("reports/days", { ...period(), ...query, format }) }, text);
  return [step("Previous month", "‹", -1), step("Next month", "›", 1), file("xlsx", "Export for Excel"), file("csv", "CSV")];
}

function mark(status, about) {
  const title = `${about}${STATUSES[status].label}`;
  return h("span", { class: `day ${status}`, role: "img", title, "aria-label": title }, STATUSES[status].mark);
}

async function everyone() {
  const [grid, dates] = [box("stack"), daysOfMonth(month())];
  let q = "";
  async function draw(offset) {
    const found = await get("people", { q, offset, limit: PAGE });
    const person = found.people.map((each) => each.person_id);
    const days = Map.groupBy(person.length ? await report("days", { ...period(), person }) : [], (day) => day.person_id);
    const rows = found.people.map((each) => {
      const own = days.get(each.person_id) ?? [];
      const cells = dates.map((date) => own.find((day) => day.date === date)).map((day) => (day ? mark(day.status, `${dayOf(day.date)}: `) : ""));
      return [personLink(each, "attendance"), ...cells, hoursOf(own)];
    });
    const headings = dates.map((date) => [dayOf(date, { weekday: "narrow" }), h("br"), Number(date.slice(8))]);
    const none = q ? "Nobody matches that." : "Nobody is enrolled yet.";
    fill(grid, table(["Name", ...headings, "Hours"], rows, none, "month"), pager(offset, PAGE, found.total, draw));
  }
  await draw(0);
  const legend = Object.keys(STATUSES).map((status) => h("small", null, mark(status, ""), ` ${STATUSES[status].label}`));
  return [heading("Attendance", monthName(), controls({})), card(null, box("row", searchBox((text) => { q = text; draw(0); })), grid, box("row", legend))];
}

function correct(title, fields, action, body) {
  ask(title, [fields, field("Reason", "reason", { required: true, maxlength: 500 })], action, async (values) => {
    await send("POST", "corrections", { ...body(values), reason: values.reason });
    reload();
  });
}

function openDay(day, passages) {
  const { person_id, date } = day;
  const add = () => correct("Add a passage",
    [field("Time", "time", { type: "datetime-local", required: true, value: `${date}T09:00` }), choice("Direction", "direction", { in: "In", out: "Out", "": "A door used both ways" })],
    "Add", ({ time, direction }) => ({ kind: "add", person_id, time, direction: direction || null }));
  const excuse = () => correct(`Excuse ${dayOf(date)}`, [], "Excuse", () => ({ kind: "excuse", person_id, date }));
  const then = (next) => () => { dialog.close(); next(); };
  const rows = passages.filter((each) => each.time.startsWith(date)).map((each) => [
    h("span", { class: each.note }, clockOf(each.time)), each.camera, each.direction,
    each.note ?? button("Void", then(() => voiding(each.id, "Void this passage")), "small"),
  ]);
  const actions = box("row", button("Add a passage", then(add)), button("Excuse the day", then(excuse)));
  const dialog = ask(dayOf(date, { dateStyle: "full" }), [table(["Time", "Camera", "Way", ""], rows, "No camera saw them."), actions], "Close");
}

const voiding = (target, title) => correct(title, [], "Void", () => ({ kind: "void", target }));

async function one(id) {
  const query = { ...period(), person: id };
  const [known, days, passages, made] = await Promise.all([get(personPath(id)), ...["days", "passages", "corrections"].map((kind) => report(kind, query))]);
  const minutes = (count) => (count ? `${count} min` : null);
  const rows = days.map((day) => [
    dayOf(day.date), statusBadge(day.status), clockOf(day.first_in), clockOf(day.last_out), day.hours?.toFixed(2),
    minutes(day.late_min), minutes(day.left_early_min), h("small", null, sentence(day.note)),
    may("operator") ? button("Correct", () => openDay(day, passages), "small") : "",
  ]);
  const undone = new Set(made.map((each) => each.target));
  const changes = made.map((each) => [
    dayOf(each.time.slice(0, 10)),
    h("span", { class: undone.has(each.id) && "void" }, { add: `Added ${clockOf(each.time)}`, void: `Voided ${clockOf(each.time)}`, excuse: "Excused" }[each.kind]),
    each.reason, `${each.by}, ${dayOf(each.made.slice(0, 10))}`,
    may("operator") && !undone.has(each.id) ? button("Undo", () => voiding(each.id, "Undo this correction"), "small") : "",
  ]);
  return [
    heading(nameOf(known), [`${monthName()} · ${hoursOf(days)} hours · `, personLink({ ...known, name: "Record" })], controls({ person: id })),
    card(null, table(["Day", "Status", "In", "Out", "Hours", "Late", "Left early", "Note", ""], rows, "There is nothing for this month.")),
    changes.length > 0 && card("Corrections", table(["Day", "What", "Reason", "By", ""], changes)),
  ];
}

export const attendance = (signal, id) => (id ? one(id) : everyone());
