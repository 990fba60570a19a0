// The dialogs that add to the calendar: leave, a changed shift, and holidays.
import { get, send } from "../../api.js";
import { box, h, toast } from "../../dom.js";
import { capitalise, countOf, displayName, siteToday } from "../../format.js";
import { inputField, openDialog, selectField, selectWithFields } from "../../forms.js";
import { redrawPage } from "../../route.js";
import { describeDays } from "./calendar-entries.js";
import { monthRange, selectedMonth } from "./month-controls.js";
import { personPicker } from "../people/person-picker.js";
import { settingsHint } from "../settings/settings-hint.js";

const AMOUNTS = {
  whole: "Whole days",
  first: "The first half of the day",
  second: "The second half of the day",
  hours: "Some hours of the day",
  times: "From one time to another",
};

const usualDate = () => (siteToday().startsWith(selectedMonth()) ? siteToday() : monthRange().from);

const dayFields = (date) =>
  box(
    "pairs",
    inputField("First day", "first", { type: "date", required: true, value: date || usualDate() }),
    inputField("Last day, if more than one", "last", { type: "date" }),
  );

const withoutBlanks = (values) =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value));

// The entry may lie in a month that is not on the screen, so a toast confirms it.
async function addEntry(values) {
  const entry = await send("POST", "calendar", withoutBlanks(values));
  toast(`Added for ${describeDays(entry)}.`);
  redrawPage();
}

const whoFields = (person) =>
  person
    ? [
        h("p", { class: "quiet" }, `For ${displayName(person)}`),
        h("input", { type: "hidden", name: "person_id", value: person.person_id }),
      ]
    : personPicker();

// Without a person, this dialog and the next ask for one.
export async function bookLeave(person, date) {
  const [who, { leave_types }] = await Promise.all([
    whoFields(person),
    get("calendar", monthRange()),
  ]);
  const types = Object.entries(leave_types).map(([type, paid]) => [
    type,
    type === paid ? capitalise(type) : `${capitalise(type)} (${paid})`,
  ]);
  const time = (label, name) => inputField(label, name, { type: "time", required: true });
  const hours = { type: "number", required: true, min: 0, max: 24, step: "any" };
  const fields = [
    who,
    selectField("Type", "type", Object.fromEntries(types), "vacation"),
    h("small", null, settingsHint("add a type of leave")),
    dayFields(date),
    selectWithFields("How much", "amount", AMOUNTS, {
      hours: [inputField("Hours on each day", "hours", hours)],
      times: [
        box(
          "pairs",
          time("From, on the first day", "start"),
          time("Until, on the last day", "end"),
        ),
      ],
    }),
    inputField("Note, if any", "name", { maxlength: 100 }),
  ];
  openDialog("Book leave", fields, "Book the leave", ({ amount, ...values }) =>
    addEntry({ ...values, kind: "leave", half: ["first", "second"].includes(amount) && amount }),
  );
}

export async function changeShift(person, date) {
  const [who, { shifts }] = await Promise.all([whoFields(person), get("choices")]);
  const names = shifts.filter((name) => name !== "leave");
  const options = names.map((name) => [name, name === "off" ? "A day off" : name]);
  const hours = { required: true, placeholder: "10:00-14:00" };
  const fields = [
    who,
    dayFields(date),
    selectWithFields(
      "Shift",
      "shift",
      { ...Object.fromEntries(options), "": "Other hours" },
      {
        "": [inputField("Hours, or shifts joined by +", "other", hours)],
      },
    ),
    h(
      "small",
      null,
      "This changes only these days. ",
      settingsHint("add or change a shift itself"),
    ),
  ];
  openDialog("Change the shift", fields, "Change the shift", ({ shift, other, ...values }) =>
    addEntry({ ...values, kind: "shift", shift: shift || other }),
  );
}

async function siteField() {
  const { sites } = await get("choices");
  const options = Object.fromEntries([["", "All sites"], ...sites.map((name) => [name, name])]);
  return sites.length > 1 && selectField("Site", "site", options, "");
}

export async function addHoliday(date) {
  const fields = [
    inputField("Name", "name", { required: true, maxlength: 100 }),
    dayFields(date),
    await siteField(),
  ];
  openDialog("Add a holiday", fields, "Add the holiday", (values) =>
    addEntry({ ...values, kind: "holiday" }),
  );
}

export async function addPublicHolidays() {
  const year = Number(selectedMonth().slice(0, 4));
  const spans = { 5: `${year} to ${year + 4}`, 1: `Only ${year}` };
  const fields = [
    box(
      "pairs",
      inputField("Country code, such as GB or DE", "country", { required: true }),
      inputField("Region code, such as SCT or BY", "region", { placeholder: "Optional" }),
    ),
    selectField("Years", "count", spans, "5"),
    await siteField(),
    h("small", null, "Days that are holidays already stay as they are."),
  ];
  openDialog("Add public holidays", fields, "Add the holidays", async ({ count, ...place }) => {
    const years = Array.from({ length: Number(count) }, (_, n) => year + n);
    const added = await send("POST", "public-holidays", {
      ...withoutBlanks(place),
      years,
    });
    toast(`Added ${countOf(added.length, "holiday")}.`);
    redrawPage();
  });
}
