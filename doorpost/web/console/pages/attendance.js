// A month for everyone.
import { get, report } from "../api.js";
import { box, card, fill, h, heading, table } from "../dom.js";
import { listing } from "../paged-list.js";
import { linkTo, place } from "../route.js";
import { STATUSES, dayOf, nameOf, today } from "../format.js";
import { days } from "./person-attendance.js";
import { dates, exportLinks, month, period, stepper } from "./month-controls.js";

const PAGE = 25;
const MAX_NAMED = 200;

function mark(status, about) {
  const title = `${about}${STATUSES[status].label}`;
  return h(
    "span",
    { class: `day ${status}`, role: "img", title, "aria-label": title },
    STATUSES[status].mark,
  );
}

function personRow(person, own = [], total) {
  const linked = (content, attributes, day) =>
    h(
      "a",
      { href: linkTo("attendance", person.person_id, { month: month(), day }), ...attributes },
      content,
    );
  const cells = dates().map((date) => {
    const day = own.find((each) => each.date === date);
    // The name leads to the same days, so the keyboard need not pass through each.
    return day ? linked(mark(day.status, `${dayOf(date)}: `), { tabindex: -1 }, date) : "";
  });
  return [
    linked(nameOf(person), { title: nameOf(person) }),
    ...cells,
    (total?.hours ?? 0).toFixed(1),
  ];
}

async function grid(people, none) {
  const query = { ...period(), person_id: people.map((each) => each.person_id) };
  const byPerson = async (kind) =>
    Map.groupBy(people.length ? await report(kind, query) : [], (row) => row.person_id);
  const [own, totals] = await Promise.all([byPerson("days"), byPerson("totals")]);
  const rows = people.map((each) =>
    personRow(each, own.get(each.person_id), totals.get(each.person_id)?.[0]),
  );
  const headings = dates().map((date) =>
    h(
      "span",
      { class: date === today() && "today" },
      dayOf(date, { weekday: "narrow" }),
      h("br"),
      Number(date.slice(8)),
    ),
  );
  return table(["Name", ...headings, "Hours"], rows, none, "month");
}

// An export holds whom the page shows.
async function exportsOf(q, department) {
  if (!q) return exportLinks({ department });
  const { total, people } = await get("people", { q, department, limit: MAX_NAMED });
  if (!total || total > MAX_NAMED)
    return total > 0 && h("small", null, "To export, narrow the search or choose a department.");
  return exportLinks({ person_id: people.map((each) => each.person_id) });
}

export async function attendance(signal, id) {
  if (id) return days(id);
  const files = box("row");
  let departments = [];
  const list = listing(
    PAGE,
    async (query) => {
      const { department } = place();
      const found = await get("people", { ...query, department });
      const none = query.q || department ? "Nobody matches that." : "Nobody is enrolled yet.";
      const [content, links] = await Promise.all([
        grid(found.people, none),
        exportsOf(query.q, department),
      ]);
      departments = found.departments;
      return { total: found.total, content, shown: () => fill(files, links) };
    },
    signal,
  );
  await list.draw();
  const legend = Object.entries(STATUSES).map(([status, { label }]) =>
    h("small", null, mark(status, ""), ` ${label}`),
  );
  return [
    heading("Attendance", null, files),
    card(
      null,
      box("row", stepper(), list.search, list.departments(departments)),
      list.results,
      box("row", legend),
    ),
  ];
}
