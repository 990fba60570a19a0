// One person: their record, and ending it.
import { get, may, personPath, send, url } from "../api.js";
import { box, button, card, facts, h, heading, notice } from "../dom.js";
import { ask, choice, field, ticks } from "../forms.js";
import { linkTo, reload } from "../route.js";
import { nameOf } from "../format.js";
import { photos } from "./photos.js";

const items = (text) =>
  text
    .split(/[,;|]/)
    .map((each) => each.trim())
    .filter(Boolean);

// Only these are sent. Today's shift may be one week's, and must not become the rule.
function changes(known, { groups, sites, ...typed }) {
  const values = { ...typed, groups: items(groups), ...(sites.length > 0 && { sites }) };
  const differs = ([key, value]) => String(value) !== String(known?.[key] ?? "");
  return Object.fromEntries(
    Object.entries(values)
      .filter(differs)
      .map(([key, value]) => [key, value || null]),
  );
}

export async function edit(known) {
  const { shifts, sites } = await get("choices");
  const input = (label, name, type) =>
    field(label, name, { type, value: [known?.[name] ?? ""].flat().join(", ") });
  const shiftNames = Object.fromEntries(
    [...shifts, known?.shift].filter(Boolean).map((name) => [name, name]),
  );
  const fields = [
    !known && field("Id", "id", { required: true, maxlength: 128 }),
    input("Name", "name"),
    input("Department", "department"),
    choice("Shift, from today on", "shift", { "": "None", ...shiftNames }, known?.shift),
    input("Groups, with commas", "groups"),
    input("Consent given on", "consent_date", "date"),
    input("Valid from", "valid_from", "date"),
    input("Valid until", "valid_until", "date"),
    sites.length > 1 && ticks("Sites", "sites", sites, known?.sites ?? ["default"]),
  ];
  ask(
    known ? `Edit ${nameOf(known)}` : "Add a person",
    box("pairs", fields),
    "Save",
    async ({ id, ...typed }, data) => {
      const personId = known?.person_id ?? id.trim();
      const path = personPath(personId);
      if (!known && (await get(path).catch(() => null)))
        throw new Error("Someone has this id already.");
      const body = changes(known, { ...typed, sites: data.getAll("sites") });
      const save = async (query) => {
        await send("PATCH", path, body, query);
        if (known) reload();
        else location.hash = linkTo("people", personId);
      };
      await save().catch((error) => {
        if (known || error.status !== 404) throw error;
        const why = h("p", null, "Someone with this id was erased. Their old records stay erased.");
        ask(`Add ${personId} anew?`, why, "Add anew", () => save({ allow_erased: true }));
      });
    },
  );
}

function retire(known) {
  const effect = h("p", null, "Their photos are deleted. Their attendance stays.");
  ask(`Retire ${nameOf(known)}?`, effect, "Retire", () =>
    send("POST", `${personPath(known.person_id)}/retirement`).then(reload),
  );
}

function erase(known) {
  const warning = [
    h("p", null, "Their photos, record and attendance are deleted for good."),
    field(`Type ${known.person_id} to confirm`, "id", { required: true }),
  ];
  ask(`Erase ${nameOf(known)}?`, warning, "Erase", async ({ id }) => {
    if (id.trim() !== known.person_id) throw new Error("That is not their id.");
    const receipt = await send("DELETE", personPath(known.person_id));
    const content = [
      h("p", null, "Not reached:"),
      receipt.not_reached.map((text) => notice(text, "plain")),
    ];
    ask("Erased", content, "Close").addEventListener("close", () =>
      location.replace(linkTo("people")),
    );
  });
}

function endings(known) {
  const copy = h(
    "a",
    { class: "button", href: url(`${personPath(known.person_id)}/export`) },
    "Export their data",
  );
  return box(
    "row",
    !known.retired && button("Retire", () => retire(known)),
    may("admin") && [copy, button("Erase", () => erase(known), "danger")],
  );
}

export async function person(signal, id) {
  const known = await get(personPath(id));
  const record = facts({
    Id: known.person_id,
    Department: known.department,
    "Shift today": known.shift,
    Groups: known.groups.join(", "),
    Sites: known.sites.join(", "),
    "Consent given": known.consent_date,
    "Valid from": known.valid_from,
    "Valid until": known.valid_until,
  });
  const days = h("a", { class: "button", href: linkTo("attendance", id) }, "Attendance");
  const operates = may("operator");
  return [
    heading(
      nameOf(known),
      h("a", { href: linkTo("people") }, "All people"),
      days,
      operates && button("Edit", () => edit(known), "primary"),
    ),
    known.retired &&
      notice("Retired. Their attendance is kept, and a new photo brings them back.", "plain"),
    box("columns", card("Record", record, operates && endings(known)), operates && photos(known)),
  ];
}
