// The Today page: who is in, late or missing, and passages as they happen.
import { get, getReport, poll, subscribe } from "../api.js";
import { badge, box, card, h, notice, pageHeader, setChildren, table } from "../dom.js";
import {
  capitalise,
  formatClockTime,
  formatDate,
  formatInSiteZone,
  personLink,
  siteToday,
} from "../format.js";
import { pagedList } from "../paged-list.js";
import { currentRoute, linkTo } from "../route.js";
import { refusedTodayNotice } from "./refused.js";

const PAGE_SIZE = 10;
const MAX_EVENTS = 200;
const GROUPS = {
  in: { label: "In", tone: "good", emptyText: "Nobody has come in yet." },
  late: { label: "Late", tone: "warn", emptyText: "Nobody was late." },
  missing: { label: "Missing", tone: "bad", emptyText: "Nobody is missing." },
  gone: { label: "Gone", tone: "plain", emptyText: "Nobody has left." },
};

function whoPassed(run) {
  if (["recognized", "punch"].includes(run.type)) return personLink(run);
  if (run.type === "spoof")
    return [
      badge("Refused", "bad"),
      " ",
      h("small", null, "looked like ", personLink(run, "attendance")),
    ];
  return badge(run.count > 1 ? `${run.count} unknown` : "Unknown", "warn");
}

// Consecutive unknown faces at one camera share a row, so that they do not crowd out the names.
function passageRows(events) {
  const runs = [];
  for (const event of events) {
    const last = runs.at(-1);
    const continuesRun =
      last && !last.person_id && !event.person_id && last.camera === event.camera;
    if (continuesRun) last.count += 1;
    else runs.push({ ...event, count: 1 });
  }
  return runs
    .slice(0, PAGE_SIZE + 1)
    .map((run) => [
      h("time", null, formatInSiteZone(run.time, { timeStyle: "medium" })),
      whoPassed(run),
      [
        run.camera,
        run.direction && ` · ${run.direction}`,
        run.access === "denied" && [" ", badge("Denied", "bad")],
      ],
    ]);
}

async function passagesCard(signal) {
  const list = box("");
  const dateOf = (time) => formatInSiteZone(time, { dateStyle: "short" });
  const isShown = (event) => "person_id" in event && dateOf(event.time) === dateOf(Date.now());
  let shown = [];
  function add(events) {
    const byId = new Map([...shown, ...events].filter(isShown).map((event) => [event.id, event]));
    shown = [...byId.values()].sort((a, b) => b.time.localeCompare(a.time)).slice(0, MAX_EVENTS);
    setChildren(
      list,
      table(
        ["Time", "Who", "Where"],
        passageRows(shown),
        "People appear here as they pass a camera.",
      ),
    );
  }
  const catchUp = async () => add((await get("events", { limit: MAX_EVENTS })).events);
  subscribe("events/live", signal, (event) => add([event]), catchUp);
  await catchUp();
  return card("Passages", list);
}

function dayRow(day) {
  const remark =
    day.late_min > 0
      ? badge(`${day.late_min} min late`, "late")
      : h("small", null, day.status === "no_coverage" && capitalise(day.note));
  return [personLink(day, "attendance"), formatClockTime(day.first_in), remark];
}

function warningNotices(health) {
  const down = health.cameras.filter((camera) => !camera.status?.up);
  const texts = down.map(
    ({ name, status }) =>
      `The camera ${name} is down: ${status?.reason ?? "Doorpost is not reading it"}. `,
  );
  return [
    texts.map((text) =>
      notice([text, h("a", { href: linkTo("cameras") }, "See the cameras")], "bad"),
    ),
    health.alarms.map((text) => notice(text, "bad")),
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
  const selectedGroup = () =>
    Object.hasOwn(GROUPS, currentRoute().group ?? "") ? currentRoute().group : "in";
  const tiles = new Map();
  for (const [group, { label, tone }] of Object.entries(GROUPS)) {
    const attributes = { class: `tile ${tone}`, onclick: () => list.change({ group }) };
    tiles.set(group, h("button", attributes, h("span", { class: "quiet" }, label), h("strong")));
  }

  const list = pagedList(
    PAGE_SIZE,
    async (query) => {
      const group = selectedGroup();
      const { counts, found, rows } = await get("today", { ...query, group });
      for (const [each, tile] of tiles) {
        tile.setAttribute("aria-pressed", each === group);
        tile.lastChild.textContent = counts[each].toLocaleString();
      }
      title.textContent = GROUPS[group].label;
      const emptyText = query.q
        ? "Nobody in this group matches your search."
        : GROUPS[group].emptyText;
      return { total: found, content: table(["Who", "Came", ""], rows.map(dayRow), emptyText) };
    },
    signal,
  );

  async function refresh() {
    const [health, spoofs] = await Promise.all([get("cameras"), getReport("spoofs"), list.draw()]);
    setChildren(alarms, warningNotices(health), refusedTodayNotice(spoofs));
  }
  const [passages] = await Promise.all([
    passagesCard(signal),
    poll(refresh, 5, signal),
    showWelcomeIfEmpty(welcome),
  ]);
  return [
    pageHeader("Today", formatDate(siteToday(), { dateStyle: "full" })),
    welcome,
    alarms,
    box("tiles", [...tiles.values()]),
    box("columns", card(null, box("row", title, list.search), list.results), passages),
  ];
}
