// The People page: lists everyone, and points out weak photos and look-alikes.
import { get, hasRole, isLimited, session } from "../../api.js";
import { badge, box, button, card, h, pageHeader, setChildren, table } from "../../dom.js";
import { personLink } from "../../format.js";
import { pagedList } from "../../paged-list.js";
import { currentRoute, linkTo } from "../../route.js";
import { openAddPerson } from "./add-person.js";
import { personPage } from "./person.js";
import { importRoster } from "./roster-import.js";

const PAGE_SIZE = 25;
const ADVICE_ROWS_SHOWN = 5;
const NOTABLE_RISE = 0.01;
const PHOTO_FILTERS = [
  ["", "With or without a photo"],
  ["true", "With a photo"],
  ["false", "Without a photo"],
];

function adviceCard(title, explanation, lines) {
  const rows = lines.map(([who, fact]) =>
    box("row apart", h("span", null, who), h("small", null, fact)),
  );
  const rest = rows.slice(ADVICE_ROWS_SHOWN);
  const more =
    rest.length > 0 && h("details", null, h("summary", null, `${rest.length} more`), rest);
  return (
    rows.length > 0 &&
    card(title, h("p", { class: "quiet" }, explanation), rows.slice(0, ADVICE_ROWS_SHOWN), more)
  );
}

async function showAdvice(element) {
  const { weak, alike, sites } = await get("advice");
  setChildren(
    element,
    adviceCard(
      "Need a better photo",
      "The cameras only just recognise these people, and probably miss them at times. " +
        "Add a clear, recent photo of each.",
      weak.map((each) => [personLink(each), `${each.passages} passages`]),
    ),
    adviceCard(
      "Look alike",
      "The cameras may not tell these people apart, and then name neither. " +
        "Check that one person is not enrolled twice, then add more photos of both.",
      alike.map(({ people: [a, b], score }) => [
        [personLink(a), " and ", personLink(b)],
        `match score ${score.toFixed(2)}`,
      ]),
    ),
    adviceCard(
      "Stricter matching",
      "The people of these sites look more alike than a mixed crowd, so a name needs a higher " +
        "match score there. That keeps strangers out, and may miss more people with a poor photo.",
      sites
        .filter((site) => site.rise >= NOTABLE_RISE)
        .map(({ name, threshold, rise, people_compared }) => [
          `Site ${name}`,
          `${threshold.toFixed(2)}, raised by ${rise}, measured on ${people_compared} people`,
        ]),
    ),
  );
  element.hidden = !element.children.length;
}

function personRow(each) {
  const noPhotoBadge = each.retired ? badge("Retired", "plain") : badge("No photo", "warn");
  return [
    personLink(each),
    each.person_id,
    each.department,
    each.shift,
    each.photos || noPhotoBadge,
  ];
}

function showPerson(person) {
  location.hash = linkTo("people", person.person_id);
}

export async function peoplePage(signal, id) {
  if (id) return personPage(signal, id);
  const advice = h("div", { class: "columns", hidden: true });
  const count = h("span");
  let departments = [];
  const list = pagedList(
    PAGE_SIZE,
    async (query) => {
      const { department, has_photo } = currentRoute();
      const found = await get("people", { ...query, department, has_photo });
      const filtered = query.q || department || has_photo;
      const emptyText = filtered
        ? "Nobody matches. Change the search or the filters."
        : "Nobody is enrolled yet. Add a person, or import a roster.";
      departments = found.departments;
      count.textContent = `${found.total.toLocaleString()} ${filtered ? "found" : "on record"}`;
      const headings = ["Name", "Id", "Department", "Shift", "Photos"];
      return {
        total: found.total,
        content: table(headings, found.people.map(personRow), emptyText),
      };
    },
    signal,
  );
  await list.draw();
  showAdvice(advice);
  const actions = [
    !isLimited(session.me) && button("Import a roster", importRoster),
    button("Add a person", () => openAddPerson(showPerson), "primary"),
  ];
  const filters = box(
    "row",
    list.search,
    list.departmentFilter(departments),
    list.filter("Photo", "has_photo", PHOTO_FILTERS),
  );
  return [
    pageHeader("People", count, hasRole("operator") && actions),
    advice,
    card(null, filters, list.results),
  ];
}
