// The audit log: who changed what, with filters that are kept in the URL, and an export.
import { apiUrl, get, session } from "../../api.js";
import { box, button, card, h, notice, setChildren, table, whileBusy } from "../../dom.js";
import { formatInSiteZone, personLink, timeOnClock } from "../../format.js";
import { inputField, selectField } from "../../forms.js";
import { debounced } from "../../paged-list.js";
import { currentRoute, setRouteParams } from "../../route.js";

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
  // What has been read with the present filters. A change of filters replaces it.
  let reading;

  function draw() {
    const { filters, entries, next } = reading;
    const emptyText = Object.values(filters).some(Boolean)
      ? "Nothing matches. Change the search or the filters."
      : "Nothing has happened yet.";
    const href = apiUrl("audit/export", filters);
    setChildren(
      results,
      entries.length > 0 && box("row end", h("a", { class: "button", href }, "Export as CSV")),
      table(HEADINGS, entries.map(entryRow), emptyText),
      next && box("row end", button("Show older", showOlder, "small")),
    );
  }

  // The server looks through only so many entries at a time, so a page may take several requests.
  async function showOlder() {
    const own = reading;
    const wanted = own.entries.length + PAGE_SIZE;
    do {
      const query = { ...own.filters, cursor: own.next, limit: wanted - own.entries.length };
      const page = await get("audit/entries", query);
      if (own !== reading || signal.aborted) return;
      own.entries.push(...page.entries);
      own.next = page.next;
    } while (own.next && own.entries.length < wanted);
    draw();
  }

  async function showNewest() {
    const own = { filters: currentFilters(), entries: [], next: null };
    reading = own;
    results.querySelector("button")?.remove();
    await showOlder().catch(
      (error) => own === reading && setChildren(results, notice(error.message, "bad")),
    );
  }

  function onFiltered(filters) {
    if (signal.aborted) return;
    setRouteParams(filters);
    whileBusy(results, showNewest);
  }

  await showNewest();
  return card("Audit log", filterFields(onFiltered), results);
}
