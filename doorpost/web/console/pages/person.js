// One person's page: shows their record, and edits, retires or erases them.
import { apiUrl, get, hasRole, personPath, send, session } from "../api.js";
import { box, button, card, definitionList, h, notice, pageHeader } from "../dom.js";
import { displayName } from "../format.js";
import { checkboxGroup, inputField, openDialog, selectField } from "../forms.js";
import { linkTo, redrawPage } from "../route.js";
import { photosCard } from "./photos.js";

const splitList = (text) =>
  text
    .split(/[,;|]/)
    .map((each) => each.trim())
    .filter(Boolean);

// The form sends only the fields that the user changed. It shows today's shift, which may be a
// temporary one, and sending that back would make it permanent.
function changedFields(person, { groups, sites, ...typed }) {
  const values = { ...typed, groups: splitList(groups), ...(sites.length > 0 && { sites }) };
  const differs = ([key, value]) => String(value) !== String(person?.[key] ?? "");
  return Object.fromEntries(
    Object.entries(values)
      .filter(differs)
      .map(([key, value]) => [key, value || null]),
  );
}

export async function editPerson(person) {
  const { shifts, sites } = await get("choices");
  const input = (label, name, type) =>
    inputField(label, name, { type, value: [person?.[name] ?? ""].flat().join(", ") });
  const shiftNames = Object.fromEntries(
    [...shifts, person?.shift].filter(Boolean).map((name) => [name, name]),
  );
  const [ownSite] = session.me.sites;
  const fields = [
    !person && inputField("Id", "id", { required: true, maxlength: 128 }),
    input("Name", "name"),
    input("Department", "department"),
    selectField("Shift, from today on", "shift", { "": "None", ...shiftNames }, person?.shift),
    input("Groups, separated by commas", "groups"),
    input("Consent given on", "consent_date", "date"),
    input("Valid from", "valid_from", "date"),
    input("Valid until", "valid_until", "date"),
    (sites.length > 1 || ownSite) &&
      checkboxGroup("Sites", "sites", sites, person?.sites ?? [ownSite ?? "default"]),
  ];
  openDialog(
    person ? `Edit ${displayName(person)}` : "Add a person",
    box("pairs", fields),
    "Save",
    async ({ id, ...typed }, data) => {
      const personId = person?.person_id ?? id.trim();
      const path = personPath(personId);
      if (!person && (await get(path).catch(() => null)))
        throw new Error("Someone has this id already. Choose another id, or edit that person.");
      const body = changedFields(person, { ...typed, sites: data.getAll("sites") });
      const save = async (query) => {
        await send("PATCH", path, body, query);
        if (person) redrawPage();
        else location.hash = linkTo("people", personId);
      };
      if (body.consent_date === null && (await get(path)).photos > 0) {
        const effect = h(
          "p",
          null,
          "Where consent is required, Doorpost deletes their photos for good, and stops " +
            "recognising them. They stay on the staff, and their attendance is kept.",
        );
        openDialog(`Withdraw the consent of ${displayName(person)}?`, effect, "Withdraw", () =>
          save(),
        );
        return;
      }
      await save().catch((error) => {
        // The API answers 404 for a new person whose id was erased.
        if (person || error.status !== 404) throw error;
        const explanation = h(
          "p",
          null,
          "Someone with this id was erased. " +
            "You can use the id again, but their old records do not come back.",
        );
        openDialog(`Add ${personId} anew?`, explanation, "Add anew", () =>
          save({ allow_erased: true }),
        );
      });
    },
  );
}

function retire(person) {
  const effect = h(
    "p",
    null,
    "Doorpost deletes their photos and stops recognising them. It keeps their attendance.",
  );
  openDialog(`Retire ${displayName(person)}?`, effect, "Retire", () =>
    send("POST", `${personPath(person.person_id)}/retirement`).then(redrawPage),
  );
}

function erase(person) {
  const warning = [
    h("p", null, "Doorpost deletes their photos, record and attendance. You cannot undo this."),
    inputField(`Type ${person.person_id} to confirm`, "id", { required: true }),
  ];
  openDialog(`Erase ${displayName(person)}?`, warning, "Erase", async ({ id }) => {
    if (id.trim() !== person.person_id)
      throw new Error("That is not their id. Type it exactly as shown above.");
    const receipt = await send("DELETE", personPath(person.person_id));
    const content = [
      h(
        "p",
        null,
        "Doorpost has erased this person. Copies of their data may remain in these places:",
      ),
      receipt.not_reached.map((text) => notice(text, "plain")),
    ];
    openDialog("Erased", content, "Close").addEventListener("close", () =>
      location.replace(linkTo("people")),
    );
  });
}

function recordActions(person) {
  const exportLink = h(
    "a",
    { class: "button", href: apiUrl(`${personPath(person.person_id)}/export`) },
    "Export their data",
  );
  return box(
    "row",
    !person.retired && button("Retire", () => retire(person)),
    hasRole("admin") && [exportLink, button("Erase", () => erase(person), "danger")],
  );
}

export async function personPage(signal, id) {
  const person = await get(personPath(id));
  const record = definitionList({
    Id: person.person_id,
    Department: person.department,
    "Shift today": person.shift,
    Groups: person.groups.join(", "),
    Sites: person.sites.join(", "),
    "Consent given": person.consent_date,
    "Valid from": person.valid_from,
    "Valid until": person.valid_until,
  });
  const attendanceLink = h("a", { class: "button", href: linkTo("attendance", id) }, "Attendance");
  const isOperator = hasRole("operator");
  return [
    pageHeader(
      displayName(person),
      h("a", { href: linkTo("people") }, "All people"),
      attendanceLink,
      isOperator && button("Edit", () => editPerson(person), "primary"),
    ),
    person.retired &&
      notice(
        "This person is retired, so the cameras do not recognise them. " +
          "Their attendance is kept. To bring them back, add a photo.",
        "plain",
      ),
    box(
      "columns",
      card("Record", record, isOperator && recordActions(person)),
      isOperator && photosCard(person),
    ),
  ];
}
