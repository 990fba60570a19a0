// The Today page: who is in, missing, gone or late, and passages as they happen.
import { get, getReport, poll, session } from "../../api.js";
import { badge, box, card, h, pageHeader, setChildren, table } from "../../dom.js";
import {
  capitalise,
  clockName,
  formatDate,
  formatTimeOnDay,
  personLink,
  siteToday,
  timeOnClock,
} from "../../format.js";
import { pagedList } from "../../paged-list.js";
import { currentRoute, linkTo } from "../../route.js";
import { alarmsNotice } from "../system/alarms.js";
import { passagesCard } from "../month/passages.js";
import { refusedTodayNotice } from "../month/refused.js";

const PAGE_SIZE = 10;
// Everyone is in one of the first four groups. Those who were late are in the last one too.
const GROUPS = {
  in: { label: "In", tone: "good", emptyText: "Nobody has come in yet." },
  missing: { label: "Missing", tone: "bad", emptyText: "Nobody is missing." },
  gone: { label: "Gone", tone: "plain", emptyText: "Nobody has left." },
  away: {
    label: "Not expected",
    tone: "plain",
    remark: "Or without a photo",
    emptyText: "Everyone is expected.",
  },
  late: {
    label: "Late",
    tone: "warn subset",
    remark: "Of those who came",
    emptyText: "Nobody was late.",
  },
};

function dayRow(day, group) {
  const came = formatTimeOnDay(siteToday(day.timezone), day.first_in);
  const isExplained = group === "away" || ["no_coverage", "incomplete"].includes(day.status);
  const remarks = box(
    "row tight",
    day.uncertain && badge("May have left", "incomplete"),
    day.late_min > 0 && badge(`${day.late_min} min late`, "late"),
    day.estimated_min > 0 && badge("Partly estimated", "incomplete"),
    isExplained && day.note && h("small", null, capitalise(day.note)),
  );
  return [
    personLink(day, "attendance", { month: day.date.slice(0, 7) }),
    came && timeOnClock(came, day.timezone),
    remarks,
  ];
}

async function showWelcomeIfEmpty(element) {
  const { total } = await get("people", { limit: 1 });
  const link = h("a", { href: linkTo("people") }, "Add people, or import a roster");
  setChildren(
    element,
    !total &&
      card(
        "Welcome",
        h("p", null, link, ", and give each a photo. They then appear here as they come in."),
      ),
  );
}

export async function todayPage(signal) {
  const welcome = box("stack");
  const alarms = box("stack");
  const title = h("h2");
  const date = h("span");
  const selectedGroup = () =>
    Object.hasOwn(GROUPS, currentRoute().group ?? "") ? currentRoute().group : "in";
  const tiles = new Map();
  for (const [group, { label, tone, remark }] of Object.entries(GROUPS)) {
    const attributes = { class: `tile ${tone}`, onclick: () => list.change({ group }) };
    tiles.set(
      group,
      h(
        "button",
        attributes,
        h("span", { class: "quiet" }, label),
        h("strong"),
        remark && h("small", null, remark),
      ),
    );
  }

  const list = pagedList(
    PAGE_SIZE,
    async (query) => {
      const group = selectedGroup();
      const { counts, found, rows } = await get("today", { ...query, group });
      for (const [each, tile] of tiles) {
        tile.setAttribute("aria-pressed", each === group);
        tile.querySelector("strong").textContent = counts[each].toLocaleString();
      }
      title.textContent = GROUPS[group].label;
      const emptyText = query.q
        ? "Nobody in this group matches your search."
        : GROUPS[group].emptyText;
      const cells = rows.map((day) => dayRow(day, group));
      return { total: found, content: table(["Who", "Came", ""], cells, emptyText) };
    },
    signal,
  );

  async function refresh() {
    const clock = clockName(session.me.timezone);
    setChildren(date, formatDate(siteToday(), { dateStyle: "full" }), clock && `, ${clock}`);
    const [health, spoofs] = await Promise.all([get("alarms"), getReport("spoofs"), list.draw()]);
    setChildren(alarms, alarmsNotice(health.alarms), refusedTodayNotice(spoofs));
  }
  const [passages] = await Promise.all([
    passagesCard(signal),
    poll(refresh, 5, signal),
    showWelcomeIfEmpty(welcome),
  ]);
  return [
    pageHeader(
      "Today",
      date,
      h("a", { class: "button urgent", href: linkTo("muster") }, "Fire alarm: muster list"),
    ),
    welcome,
    alarms,
    box("tiles", [...tiles.values()]),
    box("columns", card(null, box("row", title, list.search), list.results), passages),
  ];
}
