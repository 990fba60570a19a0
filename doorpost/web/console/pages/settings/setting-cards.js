// Shows the settings of one kind, and opens the dialogs that add, change and remove them.
//
// A kind has:
//   title, noun, about       how it is called and explained
//   field                    its dialog; see setting-fields.js
//   usual(listing, name)     what holds where nothing is set
//   words(value, usual)      its card, as labels and texts
//   builtIn(listing)         the names that exist even without a setting
//   nameHint                 what a new one's name may hold, if less than usual
//   isDated                  whether a change has a first day
//   removal                  what removing one does
import { badge, box, button, card, definitionList, h, hint, notice, toast } from "../../dom.js";
import { capitalise, formatDate, siteToday } from "../../format.js";
import { inputField, openDialog } from "../../forms.js";
import { linkTo } from "../../route.js";
import { loadSettings, removeSetting, saveSetting } from "../../settings-api.js";
import { SITE_KINDS } from "./site-settings.js";
import { namesOf, WORK_KINDS } from "./work-settings.js";

const KINDS = { ...SITE_KINDS, ...WORK_KINDS };
const SINGLE = ["timezone", "require_consent", "preview", "pay"];

// One setting, or the place for one. `ownName` is undefined for a single or a new one.
function subjectOf(listing, key, ownName) {
  const kind = KINDS[key];
  const name = ownName === undefined ? key : `${key}.${ownName}`;
  return {
    kind,
    name,
    isNew: ownName === undefined && !SINGLE.includes(key),
    isBuiltIn: SINGLE.includes(key) || kind.builtIn?.(listing).includes(ownName),
    called: ownName === undefined ? kind.noun : `the ${kind.noun} ${ownName}`,
    setting: listing.settings.find((each) => each.name === name),
    usual: kind.usual(listing, ownName),
  };
}

const sinceField = () =>
  box(
    "field",
    inputField("The change applies from", "since", { type: "date" }),
    hint(
      "Leave it empty for today. Only what you change gets this day, and an earlier one changes " +
        "past pay. To move the latest change, give only another day.",
    ),
  );

function plannedNotice({ since }) {
  const link = h("a", { href: linkTo("payroll", "rules") }, "See what applies until then");
  const text = `These values apply from ${formatDate(since, { dateStyle: "long" })}. `;
  return notice([text, link, "."], "warn");
}

// It loads the setting again, so that the dialog starts from the newest version.
async function openEditor(key, ownName, onSaved) {
  const { kind, name, isNew, called, setting, usual } = subjectOf(
    await loadSettings(),
    key,
    ownName,
  );
  const fields = [
    isNew && inputField("Name", "name", { required: true, maxlength: 64, autocomplete: "off" }),
    isNew && hint(kind.nameHint),
    kind.field.show("value", setting?.value, usual),
    kind.isDated && !isNew && sinceField(),
  ];
  const save = async (typed, data) => {
    const value = kind.field.read("value", data);
    const version = setting?.version ?? 0;
    const target = isNew ? `${key}.${typed.name.trim()}` : name;
    if (value !== undefined) await saveSetting(target, value, version, typed.since || undefined);
    else if (setting) await removeSetting(name, version);
    toast("Saved.");
    await onSaved();
  };
  const title = isNew ? `Add a ${kind.noun}` : `Edit ${called}`;
  openDialog(title, fields, isNew ? `Add the ${kind.noun}` : "Save", save);
}

function confirmRemoval({ kind, name, called, setting }, verb, onRemoved) {
  openDialog(`${verb} ${called}?`, h("p", null, kind.removal), verb, async () => {
    await removeSetting(name, setting.version);
    await onRemoved();
  });
}

function settingCard(listing, key, ownName, refresh) {
  const subject = subjectOf(listing, key, ownName);
  const { kind, called, setting, usual, isBuiltIn } = subject;
  const action = (verb, run, classes = "") =>
    button(verb, run, `small ${classes}`, {
      "aria-label": `${verb} ${called}`,
      "data-version": setting?.version,
    });
  const removal = isBuiltIn && (key !== "sites" || ownName === "default") ? "Reset" : "Remove";
  const actions =
    setting?.source === "file"
      ? badge("From the settings file", "plain")
      : [
          action("Edit", () => openEditor(key, ownName, refresh)),
          setting && action(removal, () => confirmRemoval(subject, removal, refresh), "danger"),
        ];
  const heading = ownName === undefined ? h("h2", null, kind.title) : h("h3", null, ownName);
  return card(
    null,
    box("row apart", heading, box("row", actions)),
    setting?.fault && notice(`${capitalise(called)} is not in use. ${setting.fault}`, "bad"),
    setting?.source === "file" && hint("It can be changed only there, in doorpost.toml."),
    setting?.since > siteToday() && plannedNotice(setting),
    ownName === undefined && hint(kind.about),
    definitionList(kind.words(setting?.value, usual)),
  );
}

export const singleCards = (listing, keys, refresh) =>
  box(
    "columns fill",
    keys.map((key) => settingCard(listing, key, undefined, refresh)),
  );

export function kindSection(listing, key, refresh) {
  const kind = KINDS[key];
  const names = new Set([...(kind.builtIn?.(listing) ?? []), ...namesOf(listing, key)]);
  const add = button(`Add a ${kind.noun}`, () => openEditor(key, undefined, refresh));
  return h(
    "section",
    { class: "stack" },
    box("row apart", box("grow", h("h2", null, kind.title), hint(kind.about)), add),
    box(
      "columns fill",
      [...names].map((name) => settingCard(listing, key, name, refresh)),
    ),
  );
}
