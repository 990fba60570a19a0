// The audit log: who changed what, with filters that are kept in the URL, and an export.
import { apiUrl, get, session } from "../api.js";
import { box, button, card, h, notice, setChildren, table, whileBusy } from "../dom.js";
import { formatInSiteZone, personLink, timeOnClock } from "../format.js";
import { inputField, selectField } from "../forms.js";
import { debounced } from "../paged-list.js";
import { currentRoute, setRouteParams } from "../route.js";

const PAGE_SIZE = 25;
const FILTERS = ["q", "who", "topic", "from", "to"];
const HEADINGS = ["Time", "Who", "What", "About", "Details"];
const TOPICS = {
  "": "Anything",
  people: "People and photos",
  attendance: "Attendance and calendar",
  settings: "Settings",
  access: "Users, keys and sign-ins",
  exports: "Exports and watching cameras",
  models: "Recognition models",
  system: "Backups and upkeep",
};

const currentFilters = () => Object.fromEntries(FILTERS.map((key) => [key, currentRoute()[key]]));

function entryRow({ time_ms, who, what, about, person_id, detail }) {
  const time = formatInSiteZone(time_ms, { dateStyle: "medium", timeStyle: "short" });
  const lines = detail.split("\n").map((line) => h("span", null, line));
  return [
    timeOnClock(time, session.me.timezone),
    who,
    what,
    person_id ? personLink({ person_id, name: about }) : about,
    detail ? box("lines", lines) : null,
  ];
}

function filterFields(onChange) {
  const values = currentFilters();
  const input = (label, name, type) => inputField(label, name, { type, value: values[name] });
  const onTyped = debounced(onChange);
  const fields = [
    input("Search the log", "q", "search"),
    input("Done by", "who", "search"),
    selectField("Subject", "topic", TOPICS, values.topic),
    input("First day", "from", "date"),
    input("Last day", "to", "date"),
  ];
  const valuesNow = () =>
    Object.fromEntries([...element.querySelectorAll("[name]")].map((e) => [e.name, e.value]));
  const oninput = () => onTyped(valuesNow());
  const element = h("div", { class: "audit-filters", oninput }, fields);
  return element;
}

export async function auditLogCard(signal) {
  const results = box("stack audit-log");
  let latestRequest = 0;

  // The server looks through only so many entries at a time, so a page may take several requests.
  async function showMore(earlier, cursor) {
    const request = ++latestRequest;
    const filters = currentFilters();
    const entries = [...earlier];
    const wanted = earlier.length + PAGE_SIZE;
    let next = cursor;
    do {
      const query = { ...filters, cursor: next, limit: wanted - entries.length };
      const page = await get("audit/entries", query).catch((error) => ({ error }));
      if (request !== latestRequest || signal.aborted) return;
      if (page.error && cursor) throw page.error;
      if (page.error) return setChildren(results, notice(page.error.message, "bad"));
      entries.push(...page.entries);
      next = page.next;
    } while (next && entries.length < wanted);
    const emptyText = Object.values(filters).some(Boolean)
      ? "Nothing matches. Change the search or the filters."
      : "Nothing has happened yet.";
    const older = next && button("Show older", () => showMore(entries, next), "small");
    const href = apiUrl("audit/export", filters);
    const exportLink = h("a", { class: "button", href }, "Export as CSV");
    setChildren(
      results,
      entries.length > 0 && box("row end", exportLink),
      table(HEADINGS, entries.map(entryRow), emptyText),
      older && box("row end", older),
    );
  }

  function onFiltered(filters) {
    if (signal.aborted) return;
    setRouteParams(filters);
    whileBusy(results, () => showMore([]));
  }

  await showMore([]);
  return card("Audit log", filterFields(onFiltered), results);
}
