// The Review page: a month's days that need a person, each with its proposal and evidence.
import { get, hasRole } from "../../api.js";
import { box, button, card, h, notice, pageHeader, setChildren, table } from "../../dom.js";
import {
  capitalise,
  countOf,
  displayName,
  estimate,
  formatDate,
  formatDuration,
  formatMonth,
  personLink,
} from "../../format.js";
import { pagedList } from "../../paged-list.js";
import { currentRoute, linkTo } from "../../route.js";
import { tickBox } from "../../tick-box.js";
import { CAUSES } from "./causes.js";
import {
  getClosing,
  getDepartments,
  monthLink,
  monthStepper,
  selectedMonth,
} from "./month-controls.js";
import {
  batchOfQueue,
  batchOfRows,
  confirmAccepting,
  confirmKeeping,
  decideRows,
  reviewFilters,
} from "./review-decisions.js";
import { settingsHint } from "../settings/settings-hint.js";

const PAGE_SIZE = 25;
const MAX_AGE_S = 600;
const HEADINGS = ["Who and when", "Why", "Pays now", "Proposal and evidence", "Adds", ""];

const nameOf = (row) => `${displayName(row)}, ${formatDate(row.date)}`;

function reviewRow(row, tick, decide) {
  const month = selectedMonth();
  const href = linkTo("attendance", row.person_id, { month, day: row.date });
  const action = (label, verdict) =>
    button(label, () => decide(verdict, row), "small", {
      "aria-label": `${label}: ${nameOf(row)}`,
      value: row.id,
    });
  const evidence = capitalise(row.evidence);
  const when = [formatDate(row.date), row.department].filter(Boolean).join(" · ");
  return [
    box(
      "ticked",
      tick,
      box("lines", personLink(row, "attendance", { month }), h("small", null, when)),
    ),
    box(
      "lines",
      CAUSES[row.review],
      row.review === "unknown_shift" && h("small", null, settingsHint("add the shift")),
    ),
    formatDuration(row.payable_min),
    box(
      "lines",
      capitalise(row.proposal) ?? "Nothing is proposed",
      evidence !== CAUSES[row.review] && h("small", null, evidence),
    ),
    row.proposed_min ? estimate(formatDuration(row.proposed_min)) : null,
    box(
      "row end actions",
      hasRole("operator") && [
        row.proposal && action("Accept", "accept"),
        action("Keep as is", "keep"),
      ],
      h("a", { href, "aria-label": `Open the day: ${nameOf(row)}` }, "Open the day"),
    ),
  ];
}

function causeOptions(counts) {
  const offered = Object.keys(CAUSES).filter(
    (each) => counts[each] || each === currentRoute().cause,
  );
  return [
    ["", "All causes"],
    ...offered.map((each) => [each, `${CAUSES[each]} (${counts[each] ?? 0})`]),
  ];
}

function emptyText({ cause, department, q }) {
  if (cause || department || q) return "No day matches. Change the search or the filters.";
  return [
    `Nothing is left to review in ${formatMonth(selectedMonth())}. `,
    monthLink("payroll", "See the payroll"),
  ];
}

function closedNotice() {
  const text = "is closed. What you accept now is paid as an adjustment in the next open month.";
  return notice(`${formatMonth(selectedMonth())} ${text}`, "plain");
}

export async function reviewPage(signal) {
  const outcome = h("p", { class: "notice good", role: "status" });
  const causeFilter = box("contents");
  const toolbar = box("row apart");
  // Ticks hold for the rows on the screen, so that nobody decides what they cannot see.
  const ticked = new Set();
  let queue;
  let filters;
  // The page says when it was loaded. Since then, only days that have changed are worked out again.
  let loadedMs = null;
  const ageSeconds = () => Math.min(Math.ceil((performance.now() - loadedMs) / 1000), MAX_AGE_S);

  const reload = () => list.change({ offset: currentRoute().offset });

  async function showOutcome(text) {
    outcome.textContent = text;
    await reload();
  }

  // A refusal means that the day has changed, perhaps only by the clock, so nothing older is reused.
  function reloadAfresh() {
    loadedMs = null;
    return reload();
  }

  async function decideOne(verdict, row) {
    outcome.textContent = "";
    await decideRows(verdict, [row]).then(reload, async (error) => {
      await reloadAfresh();
      throw error;
    });
  }

  function drawToolbar() {
    const rows = () => queue.rows.filter((row) => ticked.has(row.id));
    const count = rows().length;
    const batch = () => (count ? batchOfRows(rows()) : batchOfQueue(queue, filters, reloadAfresh));
    const which = count ? `${count} ticked` : "all";
    setChildren(
      toolbar,
      h("strong", null, `${countOf(queue.total, "day")} to review`),
      hasRole("operator") &&
        box(
          "row",
          button(`Keep ${which} as is`, () => confirmKeeping(batch(), showOutcome)),
          button(`Accept ${which}`, () => confirmAccepting(batch(), showOutcome), "primary"),
        ),
    );
    toolbar.hidden = !queue.total;
  }

  const list = pagedList(
    PAGE_SIZE,
    async (query) => {
      const asked = reviewFilters();
      const max_age_s = loadedMs === null ? 0 : ageSeconds();
      loadedMs ??= performance.now();
      const found = await get("review", { ...asked, ...query, max_age_s }).catch((error) => {
        toolbar.hidden = true;
        throw error;
      });
      const rows = found.rows.map((row) => {
        const tick =
          hasRole("operator") && tickBox(ticked, row.id, `Tick ${nameOf(row)}`, drawToolbar);
        return reviewRow(row, tick, decideOne);
      });
      function onShown() {
        [queue, filters] = [found, asked];
        setChildren(causeFilter, list.filter("Cause", "cause", causeOptions(found.causes)));
        drawToolbar();
      }
      const content = table(HEADINGS, rows, emptyText(asked), "wide review");
      return { total: found.total, content, onShown };
    },
    signal,
  );
  const [departments, closing] = await Promise.all([getDepartments(), getClosing(), list.draw()]);
  return [
    pageHeader(
      "Review",
      "Accept a proposal to pay it, or keep the day as it is to pay what it pays now.",
      monthLink("payroll", "Go to payroll", { class: "button" }),
    ),
    closing && closedNotice(),
    outcome,
    card(
      null,
      box("row", monthStepper(), list.search, causeFilter, list.departmentFilter(departments)),
      toolbar,
      list.results,
    ),
  ];
}
