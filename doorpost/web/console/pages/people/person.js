// One person's page: shows their record, and edits, retires, brings back or erases them.
import { apiUrl, get, hasRole, personPath, send } from "../../api.js";
import {
  box,
  button,
  card,
  definitionList,
  h,
  notice,
  pageHeader,
  setChildren,
  toast,
} from "../../dom.js";
import { displayName, formatDate, siteToday, zoneOfSite } from "../../format.js";
import { inputField, openDialog } from "../../forms.js";
import { linkTo, redrawPage } from "../../route.js";
import { changedFields, detailFields } from "./person-fields.js";
import { photosCard } from "./photos.js";

const longDate = (date) => formatDate(date, { dateStyle: "long" });
const hasExpired = ({ valid_until, sites }) =>
  Boolean(valid_until) && valid_until < siteToday(zoneOfSite(sites[0]));

async function editPerson(person) {
  const path = personPath(person.person_id);
  const choices = await get("choices");
  const fields = box(
    "pairs",
    inputField("Name", "name", { value: person.name, maxlength: 500 }),
    detailFields(person, choices),
  );
  openDialog(`Edit ${displayName(person)}`, fields, "Save", async (_, data) => {
    const body = changedFields(person, data, choices);
    async function save() {
      const saved = await send("PATCH", path, body);
      redrawPage();
      if ("shift" in body && saved.shift !== body.shift)
        toast(`Their regular shift is saved. Today they keep the temporary one: ${saved.shift}.`);
    }
    if (body.consent_date !== null || (await get(path)).photos === 0) return save();
    const effect = h(
      "p",
      null,
      "Where consent is required, Doorpost deletes their photos for good, and stops " +
        "recognising them. They stay on the staff, and their attendance is kept.",
    );
    openDialog(`Withdraw the consent of ${displayName(person)}?`, effect, "Withdraw", save);
  });
}

function bringBack(person) {
  const effects = [
    "They count as staff again from today. The days for which they were retired are not absences.",
    hasExpired(person) && `Their last valid day, ${longDate(person.valid_until)}, is removed.`,
    "Their photos were deleted, so add a new one afterwards.",
  ];
  const content = effects.map((text) => text && h("p", null, text));
  openDialog(`Bring ${displayName(person)} back?`, content, "Bring back", () =>
    send("DELETE", `${personPath(person.person_id)}/retirement`).then(redrawPage),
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
    person.retired
      ? button("Bring back", () => bringBack(person))
      : button("Retire", () => retire(person)),
    hasRole("admin") && [exportLink, button("Erase", () => erase(person), "danger")],
  );
}

// Says why the cameras do not recognise them, if their record is the cause.
function standing(person) {
  const cure = (text) => (hasRole("operator") ? text : "");
  if (person.retired)
    return notice(
      "This person is retired, so the cameras do not recognise them. Their attendance is kept." +
        cure(' If they return, press "Bring back", then add a photo.'),
      "plain",
    );
  return (
    hasExpired(person) &&
    notice(
      `Their last valid day was ${longDate(person.valid_until)}, ` +
        "so the cameras do not recognise them." +
        cure(' If they are still with you, press "Edit" and change "Valid until".'),
      "warn",
    )
  );
}

const record = (person) =>
  definitionList({
    Id: person.person_id,
    Department: person.department,
    "Shift today": person.shift,
    Groups: person.groups.join(", "),
    Sites: person.sites.join(", "),
    "Consent given": person.consent_date,
    "Valid from": person.valid_from,
    "Valid until": person.valid_until,
  });

export async function personPage(signal, id) {
  const person = await get(personPath(id));
  const isOperator = hasRole("operator");
  const [warning, actions] = [box("stack"), box("stack")];
  function showStanding(current) {
    setChildren(warning, standing(current));
    setChildren(actions, isOperator && recordActions(current));
  }
  showStanding(person);
  return [
    pageHeader(
      displayName(person),
      h("a", { href: linkTo("people") }, "All people"),
      h("a", { class: "button", href: linkTo("attendance", id) }, "Attendance"),
      isOperator && button("Edit", () => editPerson(person), "primary"),
    ),
    warning,
    box(
      "columns",
      card("Record", record(person), actions),
      isOperator && photosCard(person, showStanding),
    ),
  ];
}
