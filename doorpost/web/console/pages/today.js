// Who is in, late or missing, and passages as they happen.
import { get, listen, repeat, report } from "../api.js";
import { badge, box, card, fill, h, heading, notice, pager, table } from "../dom.js";
import { clockOf, dayOf, onSiteClock, personLink, sentence, statusBadge, today } from "../words.js";

const PAGE = 12;
const GROUPS = [
  { label: "In", tone: "good", none: "Nobody has come in yet.", has: (day) => day.first_in && !hasLeft(day) },
  { label: "Late", tone: "warn", none: "Nobody was late.", has: (day) => day.late_min > 0 },
  { label: "Missing", tone: "bad", none: "Nobody is missing.", has: (day) => !day.first_in && ["absent", "no_coverage"].includes(day.status) },
  { label: "Gone", tone: "plain", none: "Nobody has left.", has: (day) => hasLeft(day) },
];

// At a door used both ways, the latest sighting need not be an exit.
const hasLeft = (day) => day.last_out && day.exit_seen;

function passageRow(event) {
  const who = event.person_id ? personLink(event) : badge("Unknown", "warn");
  const where = [event.camera, event.direction && ` · ${event.direction}`, event.access === "denied" && [" ", badge("Denied", "bad")]];
  return [h("time", null, onSiteClock(event.time, { timeStyle: "medium" })), who, where];
}

async function passages(signal) {
  const list = box("");
  const isToday = (event) => onSiteClock(event.time, { dateStyle: "short" }) === onSiteClock(Date.now(), { dateStyle: "short" });
  let shown = [];
  const add = (events) => {
    const faces = [...shown, ...events].filter((event) => ["recognized", "unknown"].includes(event.type) && isToday(event));
    shown = [...new Map(faces.map((event) => [event.id, event])).values()].sort((a, b) => b.time.localeCompare(a.time)).slice(0, PAGE);
    fill(list, table(["Time", "Who", "Where"], shown.map(passageRow), "Passages appear here as they happen."));
  };
  listen("events/live", signal, (event) => add([event]));
  add((await get("events", { limit: 50 })).events);
  return card("Passages", list);
}

export async function todayPage(signal) {
  const [alarms, title, list] = [box("stack"), h("h2"), box("stack")];
  let [days, chosen, offset] = [[], GROUPS[0], 0];
  const tiles = GROUPS.map((group) => {
    const onclick = () => { chosen = group; draw(0); };
    return h("button", { class: `tile ${group.tone}`, onclick }, h("span", { class: "quiet" }, group.label), h("strong"));
  });

  function draw(from = offset) {
    GROUPS.forEach((group, index) => {
      tiles[index].setAttribute("aria-pressed", group === chosen);
      tiles[index].lastChild.textContent = days.filter(group.has).length.toLocaleString();
    });
    const own = days.filter(chosen.has).sort((a, b) => (b.first_in ?? "").localeCompare(a.first_in ?? ""));
    offset = from < own.length ? from : 0;
    const rows = own.slice(offset, offset + PAGE).map((day) => [
      personLink(day, "attendance"),
      clockOf(day.first_in) ?? h("small", null, day.status === "no_coverage" ? sentence(day.note) : "–"),
      [statusBadge(day.status), day.late_min > 0 && h("small", null, ` ${day.late_min} min`)],
    ]);
    title.textContent = chosen.label;
    fill(list, table(["Who", "Came", "Status"], rows, chosen.none), pager(offset, PAGE, own.length, draw));
  }

  const refresh = async () => {
    const [rows, health] = await Promise.all([report("days"), get("cameras")]);
    const down = health.cameras.filter((camera) => camera.status && !camera.status.up);
    fill(alarms, [...down.map((camera) => `The camera ${camera.name} is down: ${camera.status.reason}.`), ...health.alarms].map((text) => notice(text, "bad")));
    days = rows;
    draw();
  };
  const [live] = await Promise.all([passages(signal), repeat(refresh, 5, signal)]);
  return [heading("Today", dayOf(today(), { dateStyle: "full" })), alarms, box("tiles", tiles), box("columns", card(null, title, list), live)];
}
