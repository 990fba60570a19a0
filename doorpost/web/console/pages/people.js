// Everyone, what needs attention, and rosters.
import { get, may, send } from "../api.js";
import { ask, badge, box, button, card, field, fill, h, heading, notice, pager, reload, searchBox, table, toast } from "../dom.js";
import { personLink } from "../words.js";
import { edit, person } from "./person.js";

const PAGE = 25;
const ADVICE = 5;

function reviewRoster(file, plan) {
  const changed = plan.people.filter((row) => row.status !== "unchanged");
  const rows = changed.slice(0, 100).map((row) => [row.person_id, row.status, row.changes.join("; ")]);
  const summary = `${changed.length} of ${plan.people.length} people would change. ${plan.people.filter((row) => !row.has_photo).length} have no photo.`;
  const content = [h("p", null, summary), plan.remarks.map((text) => notice(text, "warn")), table(["Id", "Would be", "Changes"], rows, "")];
  ask("Import this roster?", content, "Import", async () => {
    await send("POST", "roster", file);
    reload();
    toast("The roster is imported.");
  });
}

function importRoster() {
  const help = h("p", { class: "quiet" }, "A CSV or XLSX file with a column headed id. You will see the changes before they are made.");
  ask("Import a roster", [help, field("File", "file", { type: "file", required: true })], "Check", async ({ file }) => {
    reviewRoster(file, await send("POST", "roster", file, { dry_run: true }));
  });
}

async function showAdvice(place) {
  const { weak, alike } = await get("advice");
  const part = (title, why, rows) => rows.length > 0 && card(title, h("p", { class: "quiet" }, why), rows.slice(0, ADVICE),
    rows.length > ADVICE && h("details", null, h("summary", null, `${rows.length - ADVICE} more`), rows.slice(ADVICE)));
  fill(place,
    part("Need a better photo", "They only just pass, so they are probably missed now and then.",
      weak.map((each) => box("row apart", personLink(each), h("small", null, `${each.passages} passages`)))),
    part("Look alike", "A door may name neither. Check that they are two people, and add more photos of both.",
      alike.map(({ people: [a, b], score }) => box("row apart", h("span", null, personLink(a), " and ", personLink(b)), h("small", null, `score ${score.toFixed(2)}`)))));
  place.hidden = !place.children.length;
}

export async function people(signal, id) {
  if (id) return person(signal, id);
  const [list, advice, count] = [box("stack"), h("div", { class: "columns", hidden: true }), h("span")];
  let q = "";
  async function draw(offset) {
    const asked = q;
    const found = await get("people", { q, offset, limit: PAGE });
    if (asked !== q) return;
    const rows = found.people.map((each) => [personLink(each), each.person_id, each.department, each.shift, each.photos || badge("No photo", "warn")]);
    const none = q ? "Nobody matches that." : "Nobody is enrolled yet. Add a person, or import a roster.";
    count.textContent = `${found.total.toLocaleString()} ${q ? "found" : "enrolled"}`;
    fill(list, table(["Name", "Id", "Department", "Shift", "Photos"], rows, none), pager(offset, PAGE, found.total, draw));
  }
  await draw(0);
  showAdvice(advice);
  const actions = may("operator") && [button("Import a roster", importRoster), button("Add a person", () => edit(null), "primary")];
  return [heading("People", count, actions), advice, card(null, box("row", searchBox((text) => { q = text; draw(0); })), list)];
}
