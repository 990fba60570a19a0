// The muster list by site and department, and its counts.
import { badge, box, card, emptyState, h } from "../../dom.js";
import {
  capitalise,
  clockName,
  displayName,
  formatClockTime,
  formatDateAndTime,
  siteToday,
  zoneOfSite,
} from "../../format.js";

const CERTAINTIES = {
  inside: ["Inside", "good"],
  maybe: ["May be inside", "warn"],
  expected: ["Due at work", "plain"],
};

function lastSighting({ last_seen, camera, direction, site }) {
  if (!last_seen) return null;
  const isOfToday = last_seen.startsWith(siteToday(zoneOfSite(site)));
  const time = (isOfToday ? formatClockTime : formatDateAndTime)(last_seen);
  return `last seen ${time} at ${camera}${direction ? `, going ${direction}` : ""}`;
}

function personLine(row, tick) {
  const details = [row.certainty !== "inside" && row.why, lastSighting(row)].filter(Boolean);
  return h(
    "label",
    null,
    tick(row),
    h("span", { class: "who" }, displayName(row), " ", row.name && h("small", null, row.person_id)),
    badge(...CERTAINTIES[row.certainty]),
    h("small", { class: "details" }, capitalise(details.join("; "))),
  );
}

function siteCard(site, rows, tick) {
  const departments = [...Map.groupBy(rows, (row) => row.department?.toLowerCase()).values()];
  const clock = clockName(zoneOfSite(site));
  const section = (some) =>
    h(
      "section",
      null,
      h(
        "h3",
        null,
        some[0].department ?? "No department",
        " ",
        h("small", { class: "tick-count" }),
      ),
      some.map((row) => personLine(row, tick)),
    );
  return card(
    null,
    box(
      "row apart",
      h("h2", null, `Site ${site}`, clock && h("small", null, ` · ${clock}`)),
      h("strong", { class: "tick-count" }),
    ),
    box("muster", departments.map(section)),
  );
}

// `tick` gives a row's checkbox.
export function musterCards(rows, tick) {
  if (!rows.length) return card(null, emptyState("Nobody is known to be inside, or due at work."));
  return [...Map.groupBy(rows, (row) => row.site)].map(([site, some]) =>
    siteCard(site, some, tick),
  );
}

// Fills in the counts of the cards, so that a tick need not redraw thousands of names.
export function countTicks(cards) {
  for (const element of cards.querySelectorAll(".tick-count")) {
    const count = (selector) => element.closest("section").querySelectorAll(selector).length;
    element.textContent = `${count(":checked").toLocaleString()} of ${count("input").toLocaleString()} ticked`;
  }
}

export function musterTotals(rows, ticked) {
  const figure = (label, test) =>
    box(
      "figure",
      h("span", null, label),
      h("strong", null, rows.filter(test).length.toLocaleString()),
    );
  return box(
    "figures",
    figure("Not ticked", (row) => !ticked.has(row.person_id)),
    figure("On the list", () => true),
    Object.entries(CERTAINTIES).map(([certainty, [label]]) =>
      figure(label, (row) => row.certainty === certainty),
    ),
  );
}
