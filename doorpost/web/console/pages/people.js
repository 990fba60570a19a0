// Everyone, and what needs attention.
import { get, may } from "../api.js";
import { badge, box, button, card, fill, h, heading, table } from "../dom.js";
import { listing } from "../paged-list.js";
import { place } from "../route.js";
import { personLink } from "../format.js";
import { edit, person } from "./person.js";
import { importRoster } from "./roster-import.js";

const PAGE = 25;
const ADVICE = 5;
const PHOTOS = [
  ["", "With or without a photo"],
  ["true", "With a photo"],
  ["false", "Without a photo"],
];

function adviceCard(title, why, lines) {
  const rows = lines.map(([who, fact]) =>
    box("row apart", h("span", null, who), h("small", null, fact)),
  );
  const rest = rows.slice(ADVICE);
  const more =
    rest.length > 0 && h("details", null, h("summary", null, `${rest.length} more`), rest);
  return (
    rows.length > 0 && card(title, h("p", { class: "quiet" }, why), rows.slice(0, ADVICE), more)
  );
}

async function showAdvice(element) {
  const { weak, alike } = await get("advice");
  fill(
    element,
    adviceCard(
      "Need a better photo",
      "They only just pass, so they are probably missed now and then.",
      weak.map((each) => [personLink(each), `${each.passages} passages`]),
    ),
    adviceCard(
      "Look alike",
      "A door may name neither. Check that they are two people, and add more photos of both.",
      alike.map(({ people: [a, b], score }) => [
        [personLink(a), " and ", personLink(b)],
        `score ${score.toFixed(2)}`,
      ]),
    ),
  );
  element.hidden = !element.children.length;
}

function personRow(each) {
  const lack = each.retired ? badge("Retired", "plain") : badge("No photo", "warn");
  return [personLink(each), each.person_id, each.department, each.shift, each.photos || lack];
}

export async function people(signal, id) {
  if (id) return person(signal, id);
  const advice = h("div", { class: "columns", hidden: true });
  const count = h("span");
  let departments = [];
  const list = listing(
    PAGE,
    async (query) => {
      const { department, has_photo } = place();
      const found = await get("people", { ...query, department, has_photo });
      const filtered = query.q || department || has_photo;
      const none = filtered
        ? "Nobody matches that."
        : "Nobody is enrolled yet. Add a person, or import a roster.";
      departments = found.departments;
      count.textContent = `${found.total.toLocaleString()} ${filtered ? "found" : "on record"}`;
      const headings = ["Name", "Id", "Department", "Shift", "Photos"];
      return { total: found.total, content: table(headings, found.people.map(personRow), none) };
    },
    signal,
  );
  await list.draw();
  showAdvice(advice);
  const actions = [
    button("Import a roster", importRoster),
    button("Add a person", () => edit(null), "primary"),
  ];
  const filters = box(
    "row",
    list.search,
    list.departments(departments),
    list.filter("Photo", "has_photo", PHOTOS),
  );
  return [
    heading("People", count, may("operator") && actions),
    advice,
    card(null, filters, list.results),
  ];
}
