// The Attendance page: one month, with a row for each person and a mark for each day.
import { get, getReport } from "../api.js";
import { box, card, h, pageHeader, setChildren, table } from "../dom.js";
import { STATUSES, displayName, formatDate, siteToday } from "../format.js";
import { pagedList } from "../paged-list.js";
import { currentRoute, linkTo } from "../route.js";
import {
  exportLinks,
  monthDates,
  monthRange,
  monthStepper,
  selectedMonth,
} from "./month-controls.js";
import { personAttendancePage } from "./person-attendance.js";

const PAGE_SIZE = 25;
const MAX_EXPORT_IDS = 200;

function statusMark(status, prefix) {
  const title = `${prefix}${STATUSES[status].label}`;
  return h(
    "span",
    { class: `day ${status}`, role: "img", title, "aria-label": title },
    STATUSES[status].mark,
  );
}

function personRow(person, days = [], total) {
  const linkToDays = (content, attributes, day) =>
    h(
      "a",
      {
        href: linkTo("attendance", person.person_id, { month: selectedMonth(), day }),
        ...attributes,
      },
      content,
    );
  const cells = monthDates().map((date) => {
    const day = days.find((each) => each.date === date);
    // Tab skips the days, since the link on the name leads to all of them.
    return day
      ? linkToDays(statusMark(day.status, `${formatDate(date)}: `), { tabindex: -1 }, date)
      : "";
  });
  return [
    linkToDays(displayName(person), { title: displayName(person) }),
    ...cells,
    (total?.hours ?? 0).toFixed(1),
  ];
}

async function monthTable(people, emptyText) {
  const query = { ...monthRange(), person_id: people.map((each) => each.person_id) };
  const byPerson = async (kind) =>
    Map.groupBy(people.length ? await getReport(kind, query) : [], (row) => row.person_id);
  const [days, totals] = await Promise.all([byPerson("days"), byPerson("totals")]);
  const rows = people.map((each) =>
    personRow(each, days.get(each.person_id), totals.get(each.person_id)?.[0]),
  );
  const headings = monthDates().map((date) =>
    h(
      "span",
      { class: date === siteToday() && "today" },
      formatDate(date, { weekday: "narrow" }),
      h("br"),
      Number(date.slice(8)),
    ),
  );
  return table(["Name", ...headings, "Hours"], rows, emptyText, "month");
}

// An export covers the people who match the search. The report API has no search, so the link
// lists their ids, and MAX_EXPORT_IDS keeps it short enough.
async function exportLinksForSearch(q, department) {
  if (!q) return exportLinks({ department });
  const { total, people } = await get("people", { q, department, limit: MAX_EXPORT_IDS });
  if (!total || total > MAX_EXPORT_IDS)
    return total > 0 && h("small", null, "To export, narrow the search or choose a department.");
  return exportLinks({ person_id: people.map((each) => each.person_id) });
}

export async function attendancePage(signal, id) {
  if (id) return personAttendancePage(id);
  const exportButtons = box("row");
  let departments = [];
  const list = pagedList(
    PAGE_SIZE,
    async (query) => {
      const { department } = currentRoute();
      const found = await get("people", { ...query, department });
      const emptyText =
        query.q || department
          ? "Nobody matches. Change the search or the department."
          : "Nobody is enrolled yet. Add people on the People page.";
      const [content, links] = await Promise.all([
        monthTable(found.people, emptyText),
        exportLinksForSearch(query.q, department),
      ]);
      departments = found.departments;
      return { total: found.total, content, onShown: () => setChildren(exportButtons, links) };
    },
    signal,
  );
  await list.draw();
  const legend = Object.entries(STATUSES).map(([status, { label }]) =>
    h("small", null, statusMark(status, ""), ` ${label}`),
  );
  return [
    pageHeader("Attendance", null, exportButtons),
    card(
      null,
      box("row", monthStepper(), list.search, list.departmentFilter(departments)),
      list.results,
      box("row", legend),
    ),
  ];
}
