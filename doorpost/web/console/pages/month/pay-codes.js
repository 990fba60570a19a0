// Pay codes in plain words, and the sum for each.
import { box, h } from "../../dom.js";
import { capitalise, formatDuration, formatMonth } from "../../format.js";

const NAMES = {
  holiday: "Work on a holiday",
  call_out: "Call-out",
  "leave:leave": "Paid leave",
  "unpaid:unpaid": "Unpaid leave",
};
export const COUNTS_AS = { paid: "Paid", included: "Part of the paid hours", unpaid: "Unpaid" };

export function payCodeName(code) {
  const [kind, type] = code.split(/:(.*)/);
  if (Object.hasOwn(NAMES, code)) return NAMES[code];
  if (type) return `${kind === "leave" ? "Paid" : "Unpaid"} leave: ${type}`;
  return capitalise(code.replaceAll("_", " "));
}

export const adjustmentText = (row) => row.adjusts && `Adjusts ${formatMonth(row.adjusts)}`;

const minutesOf = (rows) => rows.reduce((sum, row) => sum + row.minutes, 0);

const figure = (label, rows, remark) =>
  box(
    "figure",
    h("span", null, label),
    h("strong", null, formatDuration(minutesOf(rows))),
    h("small", null, remark),
  );

// Takes rows of the payroll report. An adjustment is summed apart from the month's own minutes.
export function sumsByCode(rows) {
  const rank = ([row]) => Object.keys(COUNTS_AS).indexOf(row.counts_as) * 2 + Boolean(row.adjusts);
  const groups = [...Map.groupBy(rows, (row) => `${row.adjusts} ${row.code}`).values()];
  const sums = groups
    .sort((a, b) => rank(a) - rank(b))
    .map((group) => {
      const [row] = group;
      const remark = [COUNTS_AS[row.counts_as], adjustmentText(row)].filter(Boolean).join(" · ");
      return figure(payCodeName(row.code), group, remark);
    });
  const paid = rows.filter((row) => row.counts_as === "paid");
  const isEstimated = rows.some((row) => row.code === "estimated");
  const unit = isEstimated ? "≈ Partly estimated" : "Hours and minutes";
  return box("figures", figure("Payable", paid, unit), sums);
}
