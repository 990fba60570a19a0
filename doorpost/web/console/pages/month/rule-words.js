// The tables of shifts, rotas, sites and pay rules, as labels and plain words.
import { capitalise, countOf, formatDate, formatDuration } from "../../format.js";

const hours = (minutes) => `${formatDuration(minutes)} hours`;
const minutesOrNone = (minutes) => (minutes ? `${minutes} min` : "None");
const weekdays = (days) => days.map(capitalise).join(", ") || "None";
const overtimeAfter = (limit) =>
  ({ never: "None", shift: "Beyond the shift's hours" })[limit] ?? `Beyond ${hours(limit)}`;

const PAY_RULES = {
  early_arrival: ["Time before the shift", capitalise],
  break_min: ["Unpaid break, if the shift sets none", minutesOrNone],
  break_after_min: ["The break comes off", (minutes) => `Work beyond ${hours(minutes)}`],
  paid_break_min: ["Paid time outside", minutesOrNone],
  round_min: ["A day is rounded to", (minutes) => `${minutes} min`],
  rounding: ["Rounding goes", (way) => (way === "nearest" ? "To the nearest" : capitalise(way))],
  daily_overtime_after_min: ["Daily overtime", overtimeAfter],
  weekly_overtime_after_min: ["Weekly overtime", overtimeAfter],
  week_start: ["The week starts on", capitalise],
  overtime_grace_min: [
    "Overtime too short to pay",
    (minutes) => (minutes ? `Up to ${minutes} min a day` : "None"),
  ],
  overtime_approval: ["Overtime needs approval", (isNeeded) => (isNeeded ? "Yes" : "No")],
  night: ["Night hours", String],
  weekend: ["Weekend", weekdays],
  holidays: [
    "Holidays",
    (value) => (value === "shift" ? "Paid to those with a shift" : capitalise(value)),
  ],
  day_min: ["A usual day without a shift", hours],
};

export const PAY_LABELS = Object.fromEntries(
  Object.entries(PAY_RULES).map(([key, [label]]) => [key, label]),
);

const payWords = (rules) =>
  Object.fromEntries(
    Object.entries(PAY_RULES)
      .filter(([key]) => rules?.[key] != null)
      .map(([key, [label, inWords]]) => [label, inWords(rules[key])]),
  );

// Each shift of a rota's pattern, with the number of days for which it lasts.
export function runsOf(pattern) {
  const runs = [];
  for (const shift of pattern.map((each) => (each === "-" ? "off" : each))) {
    if (runs.at(-1)?.shift === shift) runs.at(-1).count += 1;
    else runs.push({ shift, count: 1 });
  }
  return runs;
}

// As in "4 × early, 4 × off".
const patternWords = (pattern) =>
  runsOf(pattern)
    .map(({ shift, count }) => `${count} × ${shift}`)
    .join(", ");

// `all` has every key. `set` has those of the settings, which alone override the general pay rules.
export const RULE_KINDS = {
  pay: { title: "Pay rules", words: payWords },
  sites: {
    title: "Site",
    words: (all, set) => ({
      "Workdays without a shift": weekdays(all.workdays),
      ...payWords(set.pay),
    }),
  },
  shifts: {
    title: "Shift",
    words: (all, set) => ({
      Hours: all.parts.join(" and ") || `${all.start.slice(0, 5)}-${all.end.slice(0, 5)}`,
      Days: weekdays(all.days),
      "Unpaid break": all.break_min == null ? "As in the pay rules" : minutesOrNone(all.break_min),
      "Grace before being late": minutesOrNone(all.grace_min),
      ...payWords(set.pay),
    }),
  },
  rotas: {
    title: "Rota",
    words: (all) => ({
      Pattern: patternWords(all.pattern),
      Repeats: `Every ${countOf(all.pattern.length, "day")}, from ${formatDate(all.start, { dateStyle: "long" })}`,
    }),
  },
};
