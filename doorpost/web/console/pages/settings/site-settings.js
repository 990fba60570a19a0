// The kinds of setting that an installer makes: the general ones, sites and scenes.
// setting-cards.js says what describes a kind.
import { RULE_KINDS } from "../month/rule-words.js";
import {
  choiceField,
  daysField,
  numberField,
  tableOf,
  yesNoField,
  zoneField,
} from "./setting-fields.js";
import { generalPay, ownPayField, WORKDAYS } from "./work-settings.js";

const yesOrNo = (value) => (value ? "Yes" : "No");
const valueOf = (listing, name) => listing.settings.find((each) => each.name === name)?.value;
const CONSENT = "Recognise only those who have consented";
const PICTURES = "Show live pictures";
const CONSENT_HELP = "With Yes, anyone without a consent date counts as a stranger at once.";
const ZONE_HELP = "Days and shifts go by it, also the past days of months that are not closed.";

const oneIn = (rate) => `At most 1 in ${Math.round(1 / rate).toLocaleString()}`;
const strangersField = numberField(
  "At most one stranger is named in",
  { min: 10, max: 1e9, step: "any" },
  "A larger number gives fewer wrong names, and misses more people.",
);
const inverse = (number) => number && +(1 / number).toPrecision(12);

// Each key of a scene, with its field, its label on the card, and its value in words.
const SCENE_KEYS = {
  false_match_rate: [
    {
      show: (key, value, usual) => strangersField.show(key, inverse(value), inverse(usual)),
      read: (key, data) => inverse(strangersField.read(key, data)),
    },
    "Strangers who get a name",
    oneIn,
  ],
  liveness: [yesNoField("Refuse photos and screens"), "Refuses photos and screens", yesOrNo],
  rest: [yesNoField("Rest while nothing moves"), "Rests while nothing moves", yesOrNo],
  min_face_px: [
    numberField("Smallest face (pixels)", { min: 16, max: 1000 }, "Smaller costs much more time."),
    "Smallest face",
    (pixels) => `${pixels} pixels`,
  ],
  max_turn_deg: [
    numberField("Widest turn of the head (degrees)", { min: 10, max: 90, step: "any" }),
    "Widest turn of the head",
    (degrees) => `${degrees}°`,
  ],
  votes: [numberField("Views that must agree", { min: 1, max: 10 }), "Views that must agree"],
  window_s: [
    numberField("They must agree within (seconds)", { min: 0.1, max: 30, step: "any" }),
    "They must agree within",
    (seconds) => `${seconds} s`,
  ],
  passage_gap_s: [
    numberField("A passage ends after (seconds out of view)", { min: 3, max: 3600, step: "any" }),
    "A passage ends after",
    (seconds) => `${seconds} s out of view`,
  ],
  margin: [
    numberField("Lead over the second-best match", { min: 0, max: 0.99, step: "any" }),
    "Lead over the second-best match",
  ],
  min_gallery: [
    numberField("As strict as for at least (people)", { min: 1 }),
    "As strict as for at least",
    (count) => `${count.toLocaleString()} people`,
  ],
  threshold: [
    numberField(
      "Fixed similarity",
      { min: 0.01, max: 0.99, step: "any" },
      "For experts. It takes the place of the number of strangers.",
    ),
    "Fixed similarity",
  ],
};

const sceneTable = tableOf({
  base: choiceField("Empty fields are as in the scene", [
    ["attendance", "attendance"],
    ["access", "access"],
  ]),
  ...Object.fromEntries(Object.entries(SCENE_KEYS).map(([key, [field]]) => [key, field])),
});

// The hints in the empty fields follow the chosen base.
const sceneField = {
  show(key, value, usual) {
    const element = sceneTable.show(key, value, { ...usual.of(value?.base), base: usual.base });
    element.querySelector("select").addEventListener("change", ({ target }) => {
      const typed = sceneTable.read(key, new FormData(target.form));
      const redrawn = sceneField.show(key, typed, usual);
      element.replaceWith(redrawn);
      redrawn.querySelector("select").focus();
    });
    return element;
  },
  read: sceneTable.read,
};

function sceneWords(value, usual) {
  const scene = { ...usual.of(value?.base), ...value };
  if (scene.threshold) delete scene.false_match_rate;
  return Object.fromEntries(
    Object.entries(SCENE_KEYS)
      .filter(([key]) => scene[key] != null)
      .map(([key, [, label, inWords = String]]) => [label, inWords(scene[key])]),
  );
}

export const SITE_KINDS = {
  timezone: {
    noun: "the time zone",
    title: "Time zone",
    field: zoneField("Time zone", ZONE_HELP),
    usual: (listing) => (valueOf(listing, "timezone") ? undefined : listing.timezone),
    words: (value, usual) => ({ "Days and shifts go by": value ?? `${usual}, as on the server` }),
    removal: `The server's own time zone will apply. ${ZONE_HELP}`,
  },
  require_consent: {
    noun: "the rule on consent",
    title: "Consent",
    field: yesNoField(CONSENT, CONSENT_HELP),
    usual: () => false,
    words: (value) => ({ [CONSENT]: yesOrNo(value) }),
    removal: "Everyone who is enrolled will be recognised, with or without a consent date.",
  },
  preview: {
    noun: "the rule on live pictures",
    title: "Live pictures",
    field: yesNoField(PICTURES, "Operators and admins see them on the Cameras page."),
    usual: () => true,
    words: (value) => ({ [PICTURES]: yesOrNo(value ?? true) }),
    removal: "Operators and admins will see the cameras' live pictures.",
  },
  sites: {
    noun: "site",
    title: "Sites",
    about: "A camera recognises only the people of its site.",
    nameHint: "Without spaces, such as new-york.",
    builtIn: (listing) => listing.sites,
    field: tableOf({
      timezone: zoneField("Time zone", ZONE_HELP),
      require_consent: yesNoField(CONSENT, CONSENT_HELP),
      preview: yesNoField(PICTURES),
      workdays: daysField("Workdays of people without a shift"),
      pay: ownPayField,
    }),
    usual: (listing) => ({
      timezone: listing.timezone,
      require_consent: valueOf(listing, "require_consent") ?? false,
      preview: valueOf(listing, "preview") ?? true,
      workdays: WORKDAYS,
      pay: generalPay(listing),
    }),
    words(value, usual) {
      const site = { ...usual, ...value };
      return {
        "Time zone": site.timezone,
        [CONSENT]: yesOrNo(site.require_consent),
        [PICTURES]: yesOrNo(site.preview),
        ...RULE_KINDS.sites.words(site, value ?? {}),
      };
    },
    isDated: true,
    removal: "The site's own time zone and rules will no longer apply.",
  },
  scenes: {
    noun: "scene",
    title: "Scenes",
    about: "A camera's scene says how sure it must be before it names someone.",
    builtIn: (listing) => Object.keys(listing.built_in_scenes),
    field: sceneField,
    usual({ built_in_scenes: scenes }, name) {
      const base = Object.hasOwn(scenes, name) ? name : "attendance";
      return { base, of: (chosen) => scenes[chosen ?? base] };
    },
    words: sceneWords,
    removal: "The scene's own rules will no longer apply.",
  },
};
