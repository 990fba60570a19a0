// The fields of a person's record, for the dialogs that add and edit one.
import { session } from "../../api.js";
import { checkboxGroup, inputField, selectField } from "../../forms.js";

const splitList = (text) =>
  text
    .split(/[,;|]/)
    .map((each) => each.trim())
    .filter(Boolean);

const offersSites = ({ sites }) => sites.length > 1 || session.me.sites.length > 0;

// All but the id and the name. `person` is null for someone new.
export function detailFields(person, { shifts, sites }) {
  const input = (label, name, type) =>
    inputField(label, name, { type, value: [person?.[name] ?? ""].flat().join(", ") });
  const shiftNames = Object.fromEntries(
    [...shifts, person?.shift].filter(Boolean).map((name) => [name, name]),
  );
  const [ownSite] = session.me.sites;
  return [
    input("Department", "department"),
    selectField("Shift, from today on", "shift", { "": "None", ...shiftNames }, person?.shift),
    input("Groups, separated by commas", "groups"),
    input("Consent given on", "consent_date", "date"),
    input("Valid from", "valid_from", "date"),
    input("Valid until", "valid_until", "date"),
    offersSites({ sites }) &&
      checkboxGroup("Sites", "sites", sites, person?.sites ?? [ownSite ?? "default"]),
  ];
}

// Gives only the fields that the user changed. The form shows today's shift, which may be a
// temporary one, and sending that back would make it permanent. Throws if a field was emptied that
// the API would leave as it is.
export function changedFields(person, data, choices) {
  const { groups, ...texts } = Object.fromEntries(data);
  const values = {
    ...Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, text.trim()])),
    groups: splitList(groups),
  };
  if (person?.name && !values.name)
    throw new Error("A name can be changed, but not removed. Type their name, or their id.");
  if (offersSites(choices)) {
    values.sites = data.getAll("sites");
    if (!values.sites.length) throw new Error("Everyone belongs to a site. Tick at least one.");
  }
  const differs = ([key, value]) => String(value) !== String(person?.[key] ?? "");
  return Object.fromEntries(
    Object.entries(values)
      .filter(differs)
      .map(([key, value]) => [key, value || null]),
  );
}
