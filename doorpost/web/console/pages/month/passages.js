// Today's passages, as they happen.
import { get, subscribe } from "../../api.js";
import { badge, box, card, h, setChildren, table } from "../../dom.js";
import {
  dateInZone,
  formatInSiteZone,
  personLink,
  siteToday,
  timeOnClock,
  zoneOfSite,
} from "../../format.js";

const ROWS_SHOWN = 11;
const MAX_EVENTS = 200;
const MIDNIGHT_CHECK_MS = 5000;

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

function eventTime({ time, site }) {
  const timeZone = zoneOfSite(site);
  return timeOnClock(formatInSiteZone(time, { timeStyle: "medium", timeZone }), timeZone);
}

function isOfToday({ time, site }) {
  const zone = zoneOfSite(site);
  return dateInZone(time, zone) === siteToday(zone);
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
    .slice(0, ROWS_SHOWN)
    .map((run) => [
      eventTime(run),
      whoPassed(run),
      [
        run.camera,
        run.direction && ` · ${run.direction}`,
        run.type === "punch" && [" ", badge("Punch", "plain")],
        run.access === "denied" && [" ", badge("Denied", "bad")],
      ],
    ]);
}

export async function passagesCard(signal) {
  const list = box("");
  const isShown = (event) => "person_id" in event && isOfToday(event);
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
  const timer = setInterval(() => add([]), MIDNIGHT_CHECK_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  await catchUp();
  return card("Passages", list);
}
