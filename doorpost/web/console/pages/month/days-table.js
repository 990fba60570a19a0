// The table of one person's month, with a row for every date.
import { hasRole } from "../../api.js";
import { badge, button, h, table } from "../../dom.js";
import {
  capitalise,
  estimate,
  formatDate,
  formatDuration,
  formatTimeOnDay,
  statusBadge,
} from "../../format.js";
import { monthDates } from "./month-controls.js";

const HEADINGS = [
  "Day",
  "Status",
  "In",
  "Out",
  "Inside",
  "Payable",
  "Overtime",
  "Leave",
  "Late",
  "Left early",
  "Note",
  "",
];

const duration = (minutes) => (minutes ? formatDuration(minutes) : null);
const minutesText = (count) => (count ? `${count} min` : null);

// The times of the passages that were estimated, unless one was later added by hand at that time.
function estimatedTimes(corrections) {
  const adding = corrections.filter((each) => ["add", "estimate"].includes(each.kind));
  const kinds = new Map(adding.map((each) => [Date.parse(each.time), each.kind]));
  return new Set([...kinds.keys()].filter((time) => kinds.get(time) === "estimate"));
}

function remarks(day) {
  const texts = [
    day.estimated_min > 0 && `${duration(day.estimated_min)} estimated`,
    day.proposed_min > 0 && `≈${duration(day.proposed_min)} proposed, not paid`,
    day.pending_overtime_min > 0 && `${duration(day.pending_overtime_min)} overtime not approved`,
    day.note,
  ].filter(Boolean);
  const parts = [
    day.review && [badge("To review", "warn"), " "],
    texts.length > 0 && h("small", null, capitalise(texts.join("; "))),
  ];
  return parts.some(Boolean) ? parts : null;
}

function dayCells(day, estimated) {
  function time(moment) {
    const text = formatTimeOnDay(day.date, moment);
    const isEstimate = day.estimated_min > 0 && estimated.has(Date.parse(moment));
    return isEstimate ? estimate(text) : text;
  }
  const payable = duration(day.payable_min);
  return [
    statusBadge(day.status),
    time(day.first_in),
    time(day.last_out),
    duration(day.inside_min),
    payable && day.estimated_min > 0 ? estimate(payable) : payable,
    duration(day.overtime_min),
    duration(day.paid_leave_min + day.unpaid_leave_min),
    minutesText(day.late_min),
    minutesText(day.left_early_min),
    remarks(day),
  ];
}

export function daysTable(days, corrections, openDay) {
  const estimated = estimatedTimes(corrections);
  const label = hasRole("operator") ? "Correct" : "Open";
  const rows = monthDates().map((date) => {
    const day = days.get(date);
    return [
      formatDate(date),
      ...(day ? dayCells(day, estimated) : HEADINGS.slice(2).map(() => "")),
      button(label, () => openDay(date), "small", { "aria-label": `${label} ${formatDate(date)}` }),
    ];
  });
  return table(HEADINGS, rows, null, "wide days");
}
