// Who is in, late or missing, and passages as they happen.
import { get, listen, repeat } from "../api.js";
import { badge, box, card, fill, h, heading, notice, table } from "../dom.js";
import { listing } from "../paged-list.js";
import { linkTo, place } from "../route.js";
import { clockOf, dayOf, onSiteClock, personLink, sentence, today } from "../format.js";

const PAGE = 10;
const KEPT = 200;
const GROUPS = {
  in: { label: "In", tone: "good", none: "Nobody has come in yet." },
  late: { label: "Late", tone: "warn", none: "Nobody was late." },
  missing: { label: "Missing", tone: "bad", none: "Nobody is missing." },
  gone: { label: "Gone", tone: "plain", none: "Nobody has left." },
};

// Strangers who follow each other at one camera share a row.
function passageRows(events) {
  const runs = [];
  for (const event of events) {
    const last = runs.at(-1);
    const joins = last && !last.person_id && !event.person_id && last.camera === event.camera;
    if (joins) last.count += 1;
    else runs.push({ ...event, count: 1 });
  }
  return runs
    .slice(0, PAGE + 1)
    .map((run) => [
      h("time", null, onSiteClock(run.time, { timeStyle: "medium" })),
      run.person_id
        ? personLink(run)
        : badge(run.count > 1 ? `${run.count} unknown` : "Unknown", "warn"),
      [
        run.camera,
        run.direction && ` · ${run.direction}`,
        run.access === "denied" && [" ", badge("Denied", "bad")],
      ],
    ]);
}

async function passages(signal) {
  const list = box("");
  const dateOf = (time) => onSiteClock(time, { dateStyle: "short" });
  const isShown = (event) => "person_id" in event && dateOf(event.time) === dateOf(Date.now());
  let shown = [];
  function add(events) {
    const byId = new Map([...shown, ...events].filter(isShown).map((event) => [event.id, event]));
    shown = [...byId.values()].sort((a, b) => b.time.localeCompare(a.time)).slice(0, KEPT);
    fill(
      list,
      table(["Time", "Who", "Where"], passageRows(shown), "Passages appear here as they happen."),
    );
  }
  const catchUp = async () => add((await get("events", { limit: KEPT })).events);
  listen("events/live", signal, (event) => add([event]), catchUp);
  await catchUp();
  return card("Passages", list);
}

function dayRow(day) {
  const remark =
    day.late_min > 0
      ? badge(`${day.late_min} min late`, "late")
      : h("small", null, day.status === "no_coverage" && sentence(day.note));
  return [personLink(day, "attendance"), clockOf(day.first_in), remark];
}

function warnings(health) {
  const down = health.cameras.filter((camera) => !camera.status?.up);
  const texts = down.map(
    ({ name, status }) => `The camera ${name} is down: ${status?.reason ?? "no worker has it"}. `,
  );
  return [
    texts.map((text) =>
      notice([text, h("a", { href: linkTo("cameras") }, "See the cameras")], "bad"),
    ),
    health.alarms.map((text) => notice(text, "bad")),
  ];
}

async function firstSteps(element) {
  const { total } = await get("people", { limit: 1 });
  const link = h("a", { href: linkTo("people") }, "Add people, or import a roster");
  fill(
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
  const chosen = () => (Object.hasOwn(GROUPS, place().group ?? "") ? place().group : "in");
  const tiles = new Map();
  for (const [group, { label, tone }] of Object.entries(GROUPS)) {
    const attributes = { class: `tile ${tone}`, onclick: () => list.change({ group }) };
    tiles.set(group, h("button", attributes, h("span", { class: "quiet" }, label), h("strong")));
  }

  const list = listing(
    PAGE,
    async (query) => {
      const group = chosen();
      const { counts, found, rows } = await get("today", { ...query, group });
      for (const [each, tile] of tiles) {
        tile.setAttribute("aria-pressed", each === group);
        tile.lastChild.textContent = counts[each].toLocaleString();
      }
      title.textContent = GROUPS[group].label;
      const none = query.q ? "Nobody here matches that." : GROUPS[group].none;
      return { total: found, content: table(["Who", "Came", ""], rows.map(dayRow), none) };
    },
    signal,
  );

  async function refresh() {
    const [health] = await Promise.all([get("cameras"), list.draw()]);
    fill(alarms, warnings(health));
  }
  const [live] = await Promise.all([
    passages(signal),
    repeat(refresh, 5, signal),
    firstSteps(welcome),
  ]);
  return [
    heading("Today", dayOf(today(), { dateStyle: "full" })),
    welcome,
    alarms,
    box("tiles", [...tiles.values()]),
    box("columns", card(null, box("row", title, list.search), list.results), live),
  ];
}
