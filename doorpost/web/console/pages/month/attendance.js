// The Attendance page: one month, with a row for each person and a mark for each day.
import { get, hasRole } from "../../api.js";
import { box, card, emptyState, h, pageHeader, table } from "../../dom.js";
import { MAX_EXPORT_IDS, exportButtons, idsToExport } from "../../downloads.js";
import {
  STATUSES,
  displayName,
  estimate,
  formatDate,
  formatDuration,
  siteToday,
} from "../../format.js";
import { pagedList } from "../../paged-list.js";
import { currentRoute, linkTo } from "../../route.js";
import {
  monthDates,
  monthRange,
  monthStepper,
  selectedMonth,
  startOnWeekday,
  weekdayHeadings,
} from "./month-controls.js";
import { personAttendancePage } from "./person-attendance.js";

const PAGE_SIZE = 25;
const MARKS = {
  ...STATUSES,
  leave: { label: "Leave or holiday", mark: "○" },
  estimated: { label: "Estimated, and paid", mark: "≈" },
};

const mark = (classes, text, title) =>
  h("span", { class: `day ${classes}`, role: "img", title, "aria-label": title }, text);

function dayMark(date, day) {
  if (!day) return mark("blank", "", `${formatDate(date)}: Nothing yet`);
  const isLeave = day.status === "off" && day.paid_leave_min + day.unpaid_leave_min > 0;
  const kind = isLeave ? "leave" : day.status;
  const title = [
    `${formatDate(date)}: ${MARKS[kind].label}`,
    day.note,
    day.estimated_min > 0 && `${formatDuration(day.estimated_min)} estimated and paid`,
    day.proposed_min > 0 && `${formatDuration(day.proposed_min)} proposed and not paid`,
    day.review && "to review",
  ];
  const classes = [kind, day.estimated_min > 0 && "estimated", day.review && "to-review"];
  return mark(
    classes.filter(Boolean).join(" "),
    MARKS[day.estimated_min > 0 ? "estimated" : kind].mark,
    title.filter(Boolean).join(", "),
  );
}

function personRow(person, _, people) {
  const { days, total } = person;
  const href = (day) => linkTo("attendance", person.person_id, { month: selectedMonth(), day });
  const cells = monthDates().map((date) =>
    // Tab skips the days, since the link on the name leads to all of them.
    h(
      "a",
      { href: href(date), tabindex: -1, "data-day": Number(date.slice(8)) },
      dayMark(
        date,
        days.find((each) => each.date === date),
      ),
    ),
  );
  const payable = formatDuration(total.payable_min);
  const hasNamesake = people.some((each) => each !== person && each.name === person.name);
  return [
    [
      h("a", { href: href(), title: displayName(person) }, displayName(person)),
      person.name && hasNamesake && h("small", null, person.person_id),
    ],
    ...cells,
    formatDuration(total.inside_min),
    total.estimated_min > 0 ? estimate(payable) : payable,
  ];
}

function emptyText() {
  const { q, department } = currentRoute();
  if (q || department) return "Nobody matches. Change the search or the department.";
  const link = hasRole("operator") && h("a", { href: linkTo("people") }, "Add people");
  return ["There is nobody to show yet. ", link];
}

function monthTable(people) {
  if (!people.length) return emptyState(emptyText());
  const headings = monthDates().map((date) =>
    h(
      "span",
      { class: date === siteToday() && "today" },
      formatDate(date, { weekday: "narrow" }),
      h("br"),
      Number(date.slice(8)),
    ),
  );
  const grid = table(
    ["Name", ...headings, "Inside", "Payable"],
    people.map(personRow),
    null,
    "month",
  );
  return [box("phone-only", weekdayHeadings()), startOnWeekday(grid), legend()];
}

function legend() {
  const item = (classes, text, label) => h("small", null, mark(classes, text, label), ` ${label}`);
  return box(
    "row",
    Object.entries(MARKS).map(([kind, each]) => item(kind, each.mark, each.label)),
    item("plain to-review", "", "To review"),
  );
}

const selection = () => ({ ...monthRange(), department: currentRoute().department });

async function exportQuery() {
  const { q } = currentRoute();
  if (!q) return selection();
  const { people, total } = await get("attendance", { ...selection(), q, limit: MAX_EXPORT_IDS });
  return { ...selection(), person_id: idsToExport(people, total) };
}

export async function attendancePage(signal, id) {
  if (id) return personAttendancePage(signal, id);
  let departments = [];
  const list = pagedList(
    PAGE_SIZE,
    async (query) => {
      const found = await get("attendance", { ...selection(), ...query });
      departments = found.departments;
      return { total: found.total, content: monthTable(found.people) };
    },
    signal,
  );
  await list.draw();
  return [
    pageHeader(
      "Attendance",
      "Choose a day to correct it, or a name for their month.",
      exportButtons("days", exportQuery),
    ),
    card(
      null,
      box("row", monthStepper(), list.search, list.departmentFilter(departments)),
      list.results,
    ),
  ];
}
