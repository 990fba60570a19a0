// Accepts or keeps days of the review queue: one, the ticked ones, or all that the filters pass.
import { get, send } from "../../api.js";
import { h, notice } from "../../dom.js";
import { countOf, formatDuration } from "../../format.js";
import { inputField, openDialog } from "../../forms.js";
import { currentRoute } from "../../route.js";
import { CAUSES, RISKY_CAUSES } from "./causes.js";
import { monthRange } from "./month-controls.js";

const MAX_PERSON_IDS = 200;

export function reviewFilters() {
  const { cause, department, q } = currentRoute();
  return { ...monthRange(), cause, department, q };
}

const isHeldBack = (cause) => RISKY_CAUSES.includes(cause) && !currentRoute().cause;

// The server works the queue out again, so this narrows it to the rows' dates and people.
export function decideRows(verdict, rows, reason) {
  const dates = rows.map((row) => row.date).sort();
  const people = [...new Set(rows.map((row) => row.person_id))];
  const person_id = people.length <= MAX_PERSON_IDS ? people : null;
  const body = { verdict, reason, ids: rows.map((row) => row.id) };
  return send("POST", "review", body, { from: dates[0], to: dates.at(-1), person_id });
}

// A batch has `total` days, of which `proposed` can be accepted together and add `proposed_min`.
// `causes` counts the days of each cause, and `decide` returns how many days it has decided.
export function batchOfRows(rows) {
  const proposed = rows.filter((row) => row.proposal && !isHeldBack(row.review));
  const byCause = [...Map.groupBy(rows, (row) => row.review)];
  return {
    total: rows.length,
    proposed: proposed.length,
    proposed_min: proposed.reduce((sum, row) => sum + row.proposed_min, 0),
    causes: Object.fromEntries(byCause.map(([cause, some]) => [cause, some.length])),
    async decide(verdict, reason) {
      return (await decideRows(verdict, verdict === "accept" ? proposed : rows, reason)).decided;
    },
  };
}

const QUEUE_FIGURES = ["total", "proposed", "proposed_min"];

// The server decides all that the filters pass by then, which must be what the dialog has said.
export const batchOfQueue = (queue, filters, onChanged) => ({
  ...queue,
  async decide(verdict, reason) {
    const now = await get("review", { ...filters, limit: 1 });
    if (QUEUE_FIGURES.some((figure) => now[figure] !== queue[figure])) {
      await onChanged();
      throw new Error("The list has changed, so nothing was saved. Cancel, and look at it again.");
    }
    return (await send("POST", "review", { verdict, reason }, filters)).decided;
  },
});

// Why accepting passes over some of the batch's days.
function reasonsToPassOver({ total, proposed, causes }) {
  const risky = Object.entries(causes).filter(([cause]) => isHeldBack(cause));
  const withoutProposal = risky.reduce((rest, [, count]) => rest - count, total - proposed);
  return [
    withoutProposal > 0 &&
      `${countOf(withoutProposal, "day has", "days have")} no proposal: correct or keep each.`,
    ...risky.map(
      ([cause, count]) =>
        `${countOf(count, "day needs", "days need")} a closer look (${CAUSES[cause].toLowerCase()}): ` +
        "accept each by itself, or filter by that cause.",
    ),
  ].filter(Boolean);
}

const reasonField = () => inputField("Reason, if any", "reason", { maxlength: 500 });

// `onDone` gets the outcome in words.
export function confirmAccepting(batch, onDone) {
  const days = countOf(batch.proposed, "day");
  const left = batch.total - batch.proposed;
  const reasons = reasonsToPassOver(batch).join(" ");
  if (!batch.proposed) return openDialog("Nothing to accept", h("p", null, reasons), "Close");
  const content = [
    left > 0 && notice(`Accepting passes over ${countOf(left, "day")}. ${reasons}`, "warn"),
    h(
      "p",
      null,
      `This adds ${formatDuration(batch.proposed_min)} hours, and approves any overtime ` +
        "or early start that is proposed. You can undo each in the person's month.",
    ),
    reasonField(),
  ];
  openDialog(`Accept the proposals for ${days}?`, content, `Accept ${days}`, async ({ reason }) => {
    const decided = await batch.decide("accept", reason.trim() || null);
    const passedOver = left > 0 ? ` Passed over ${countOf(left, "day")}. ${reasons}` : "";
    await onDone(`Accepted ${countOf(decided, "day")}.${passedOver}`);
  });
}

export function confirmKeeping(batch, onDone) {
  const days = countOf(batch.total, "day");
  const unpaid =
    batch.proposed_min > 0 &&
    ` That leaves out at least ${formatDuration(batch.proposed_min)} proposed hours.`;
  const content = [
    h(
      "p",
      null,
      "Each is paid as it stands. One that has another cause too returns with that.",
      unpaid,
    ),
    reasonField(),
  ];
  openDialog(`Keep ${days} unchanged?`, content, `Keep ${days}`, async ({ reason }) => {
    const decided = await batch.decide("keep", reason.trim() || null);
    await onDone(`Kept ${countOf(decided, "day")} unchanged.`);
  });
}
