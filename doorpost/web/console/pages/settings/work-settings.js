// The kinds of setting that decide pay: the pay rules, shifts, rotas and leave types.
// setting-cards.js says what describes a kind.
import { h } from "../../dom.js";
import { capitalise, siteToday } from "../../format.js";
import { inputField, selectField } from "../../forms.js";
import { PAY_LABELS as LABELS, RULE_KINDS, runsOf } from "../month/rule-words.js";
import {
  choiceField,
  daysField,
  foldedTable,
  hoursField,
  numberField,
  overtimeField,
  rowsOf,
  tableOf,
  textField,
  weekdayField,
  yesNoField,
} from "./setting-fields.js";

export const WORKDAYS = ["mon", "tue", "wed", "thu", "fri"];
const PAID = [
  ["paid", "Paid"],
  ["unpaid", "Unpaid"],
];
const NEVER = ["never", "None"];
const minutesField = (label, max, help) => numberField(`${label} (minutes)`, { min: 0, max }, help);

const payField = tableOf({
  early_arrival: choiceField(LABELS.early_arrival, PAID),
  break_min: minutesField(LABELS.break_min, 1440),
  break_after_min: hoursField("The break comes off work beyond", 24),
  paid_break_min: minutesField(LABELS.paid_break_min, 1440, "During the shift, beside the break."),
  round_min: numberField(`${LABELS.round_min} (minutes)`, { min: 1, max: 60 }),
  rounding: choiceField(LABELS.rounding, [
    ["nearest", "To the nearest"],
    ["down", "Down"],
    ["up", "Up"],
  ]),
  daily_overtime_after_min: overtimeField(
    LABELS.daily_overtime_after_min,
    [["shift", "Beyond the shift's hours"], NEVER],
    24,
  ),
  weekly_overtime_after_min: overtimeField(LABELS.weekly_overtime_after_min, [NEVER], 168),
  week_start: weekdayField(LABELS.week_start),
  overtime_grace_min: minutesField(LABELS.overtime_grace_min, 1440),
  overtime_approval: yesNoField(LABELS.overtime_approval),
  night: textField(LABELS.night, {}, "Such as 22:00-06:00."),
  holidays: choiceField(LABELS.holidays, [["shift", "Paid to those with a shift"], ...PAID]),
  day_min: hoursField(LABELS.day_min, 24),
  weekend: daysField(LABELS.weekend),
});

export const ownPayField = foldedTable("Pay rules of its own", payField);

// The general pay rules, with the defaults filled in.
export const generalPay = (listing) => ({
  ...listing.default_pay,
  ...listing.settings.find((each) => each.name === "pay")?.value,
});

const shiftDetails = tableOf({
  days: daysField("Days on which it starts"),
  break_min: numberField("Unpaid break (minutes)", { min: 0, max: 720, step: "any" }),
  grace_min: numberField("Grace before being late (minutes)", { min: 0, max: 720, step: "any" }),
  pay: ownPayField,
});

// One pair of times is the shift's start and end. Several are its parts.
const shiftField = {
  show(key, value, usual) {
    const parts = value?.parts?.map((part) => part.split(/[-–]/)) ?? [[value?.start, value?.end]];
    const time = (label, name, text) =>
      inputField(label, name, {
        type: "time",
        required: true,
        value: text?.trim().padStart(5, "0").replace("24:", "00:"),
      });
    const row = ({ start, end }) => [time("Start", "start", start), time("End", "end", end)];
    const rows = parts.map(([start, end]) => ({ start, end }));
    return [rowsOf("Hours", rows, row, "Split the shift"), shiftDetails.show(key, value, usual)];
  },
  read(key, data) {
    const [starts, ends] = [data.getAll("start"), data.getAll("end")];
    const parts = starts.map((start, number) => `${start}-${ends[number]}`);
    const hours = parts.length > 1 ? { parts } : { start: starts[0], end: ends[0] };
    return { ...hours, ...shiftDetails.read(key, data) };
  },
};

const rotaField = {
  show(key, value, { shifts }) {
    const runs = value ? runsOf(value.pattern) : [{}, { shift: "off" }];
    const names = [...shifts, ...runs.flatMap((run) => run.shift ?? []), "off"];
    const options = Object.fromEntries(names.map((name) => [name, name]));
    const row = ({ count = 1, shift }) => [
      inputField("Days", "count", {
        type: "number",
        min: 1,
        max: 366,
        required: true,
        value: count,
      }),
      selectField("Shift", "shift", options, shift ?? names[0]),
    ];
    const start = { type: "date", required: true, value: value?.start ?? siteToday() };
    return [
      inputField("A day on which the pattern begins", "start", start),
      rowsOf("Pattern", runs, row, "Add days"),
      !shifts.length && h("p", { class: "quiet" }, "There is no shift yet. Add one first."),
    ];
  },
  read: (key, data) => ({
    start: data.get("start"),
    pattern: data
      .getAll("shift")
      .flatMap((shift, number) => Array(Number(data.getAll("count")[number])).fill(shift)),
  }),
};

export const namesOf = (listing, kind) =>
  listing.settings
    .filter((each) => each.name.startsWith(`${kind}.`))
    .map((each) => each.name.slice(kind.length + 1));

export const WORK_KINDS = {
  pay: {
    noun: "the pay rules",
    title: "Pay rules",
    about: "A site's own rules beat these, and a shift's beat both.",
    field: payField,
    usual: (listing) => listing.default_pay,
    words: (value, usual) => RULE_KINDS.pay.words({ ...usual, ...value }),
    isDated: true,
    removal: "From today, the built-in pay rules apply. Earlier days keep their pay.",
  },
  shifts: {
    noun: "shift",
    title: "Shifts",
    about:
      "Give someone a shift on their page under People, or in a roster. A shift named " +
      "“default” applies to everyone who has none.",
    field: shiftField,
    usual(listing) {
      const pay = generalPay(listing);
      return { days: WORKDAYS, grace_min: 0, break_min: pay.break_min, pay };
    },
    words: (value, { days }) => RULE_KINDS.shifts.words({ parts: [], days, ...value }, value),
    isDated: true,
    removal: "Nobody can be given this shift any more. Earlier days keep their pay.",
  },
  rotas: {
    noun: "rota",
    title: "Rotas",
    about: "A pattern of shifts and days off that repeats. You give it to someone like a shift.",
    field: rotaField,
    usual: (listing) => ({ shifts: namesOf(listing, "shifts") }),
    words: RULE_KINDS.rotas.words,
    isDated: true,
    removal: "Nobody can be given this rota any more. Earlier days keep their pay.",
  },
  leave_types: {
    noun: "leave type",
    title: "Leave types",
    about: "Leave that is already booked stays paid or unpaid as it was.",
    nameHint: "Without spaces, such as parental-leave.",
    builtIn: (listing) => Object.keys(listing.built_in_leave_types),
    field: choiceField("This leave is", PAID),
    usual: (listing, name) => listing.built_in_leave_types[name],
    words: (value, usual) => ({ "This leave is": capitalise(value ?? usual) }),
    removal: "Leave that is already booked stays as it is.",
  },
};
