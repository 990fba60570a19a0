// The Payroll page: a month's hours for each person and pay code, closing it, and exporting it.
import { get, getReport } from "../../api.js";
import { badge, box, card, h, pageHeader, table } from "../../dom.js";
import { exportButtons, idsToExport } from "../../downloads.js";
import { displayName, formatDuration, personLink } from "../../format.js";
import { pagedList } from "../../paged-list.js";
import { currentRoute, linkTo } from "../../route.js";
import { rowsFound } from "../../search.js";
import {
  getClosing,
  getDepartments,
  monthRange,
  monthStepper,
  selectedMonth,
} from "./month-controls.js";
import { monthStateCard } from "./month-state.js";
import { COUNTS_AS, adjustmentText, payCodeName, sumsByCode } from "./pay-codes.js";
import { rulesPage } from "./rules.js";

const PAGE_SIZE = 50;
const HEADINGS = ["Name", "Id", "Department", "Pay code", "Counts as", "Time", "Decimal hours"];

const payRow = (row) => [
  personLink(row, "attendance", { month: row.adjusts ?? selectedMonth() }),
  row.person_id,
  row.department,
  h(
    "span",
    { title: row.code },
    payCodeName(row.code),
    row.adjusts && [" ", badge(adjustmentText(row), "warn")],
  ),
  h("span", { class: row.counts_as !== "paid" && "quiet" }, COUNTS_AS[row.counts_as]),
  formatDuration(row.minutes),
  row.hours.toFixed(2),
];

function selection() {
  const { department, site } = currentRoute();
  return { ...monthRange(), department, site };
}

// A large site's month takes seconds to work out, so searching and paging use the rows at hand.
function payrollLoader() {
  const { compare } = new Intl.Collator();
  let loaded = {};
  return async () => {
    const key = JSON.stringify(selection());
    if (loaded.key !== key) {
      const rows = await getReport("payroll", selection());
      loaded = { key, rows: rows.sort((a, b) => compare(displayName(a), displayName(b))) };
    }
    return loaded.rows;
  };
}

// A search finds people, with all of their rows, as an export has them.
function peopleFound(rows, q) {
  const found = rowsFound(rows, q, ["person_id", "name", "department"]);
  return new Map(found.map((row) => [row.person_id, row]));
}

export async function payrollPage(signal, argument) {
  if (argument === "rules") return rulesPage();
  const loadRows = payrollLoader();
  const list = pagedList(
    PAGE_SIZE,
    async ({ q, offset, limit }) => {
      const all = await loadRows();
      const people = peopleFound(all, q);
      const rows = all.filter((row) => people.has(row.person_id));
      const { department, site } = selection();
      const emptyText =
        q || department || site
          ? "Nobody matches. Change the search or the filters."
          : "There is nothing to pay in this month.";
      const content = [
        rows.length > 0 && sumsByCode(rows),
        table(HEADINGS, rows.slice(offset, offset + limit).map(payRow), emptyText, "wide payroll"),
      ];
      return { total: rows.length, content };
    },
    signal,
  );
  async function exportQuery() {
    const { q } = currentRoute();
    const person_id = q && idsToExport([...peopleFound(await loadRows(), q).values()]);
    return { ...selection(), person_id };
  }
  const [closing, departments, { sites }] = await Promise.all([
    getClosing(),
    getDepartments(),
    get("choices"),
    list.draw(),
  ]);
  const rulesLink = h(
    "a",
    { href: linkTo("payroll", "rules", { month: selectedMonth() }) },
    "Shifts and pay rules",
  );
  return [
    pageHeader(
      "Payroll",
      ["Review the month, close it, and then export it. ", rulesLink],
      exportButtons("payroll", exportQuery),
    ),
    monthStateCard(closing),
    card(
      null,
      box(
        "row",
        monthStepper(),
        list.search,
        list.departmentFilter(departments),
        list.siteFilter(sites),
      ),
      list.results,
    ),
  ];
}
