// The list of a person's corrections, each under the day that it changes.
import { hasRole } from "../../api.js";
import { badge, button, h, table } from "../../dom.js";
import { capitalise, formatDate, formatDuration, formatTimeOnDay } from "../../format.js";
import { voidEntry } from "./correction-dialogs.js";

function approval(target) {
  const [, what, minutes] = target.split(" ");
  if (what === "overtime") return `approved ${formatDuration(Number(minutes))} of overtime`;
  return what === "early" ? "approved the time outside the shift" : "confirmed the long stay";
}

function describe(correction, byId) {
  const { kind, date, time, direction, target, undoes } = correction;
  const passage = [formatTimeOnDay(date, time), direction].filter(Boolean).join(" ");
  switch (kind) {
    case "add":
      return `added ${passage}`;
    case "estimate":
      return `estimated ≈${passage}`;
    case "accept":
      return `accepted ${passage}, a refused face`;
    case "excuse":
      return "excused the day";
    case "approve":
      return approval(target);
    case "keep":
      return "kept the day as it is";
    default:
      if (undoes === "passage") return `voided the passage at ${passage}`;
      return `undid: ${byId.has(target) ? describe(byId.get(target), byId) : "a correction"}`;
  }
}

export function correctionsTable(corrections) {
  const byId = new Map(corrections.map((each) => [each.id, each]));
  const rows = corrections
    .toSorted((a, b) => a.date.localeCompare(b.date))
    .map((each) => {
      const what = capitalise(describe(each, byId));
      const undo = () =>
        voidEntry(each.id, "Undo this correction", `${formatDate(each.date)}: ${what}`, "Undo");
      return [
        formatDate(each.date),
        each.undone
          ? [h("span", { class: "void" }, what), " ", badge("Undone", "plain")]
          : h("span", null, what),
        each.reason,
        `${each.by}, ${formatDate(each.made.slice(0, 10))}`,
        hasRole("operator") && !each.undone ? button("Undo", undo, "small") : "",
      ];
    });
  return table(["Day", "What", "Reason", "By", ""], rows);
}
