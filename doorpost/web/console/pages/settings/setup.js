// The first steps: the time zone, a camera, a person, and a walk past the camera.
import { get, hasRole, poll } from "../../api.js";
import { badge, box, button, card, h, notice, pageHeader, setChildren } from "../../dom.js";
import { displayName } from "../../format.js";
import { form } from "../../forms.js";
import { linkTo, redrawPage } from "../../route.js";
import { loadSettings, saveSetting } from "../../settings-api.js";
import { openAddPerson } from "../people/add-person.js";
import { openCameraEditor } from "../cameras/camera-editor.js";
import { browserZone, zoneField } from "./setting-fields.js";
import { walkTest } from "../cameras/walk-test.js";

const POLL_S = 3;

// What has been done so far. Each value names it, or is undefined.
async function loadProgress() {
  const [listing, { cameras }, { people }] = await Promise.all([
    loadSettings(),
    get("cameras"),
    get("people", { has_photo: true, limit: 1 }),
  ]);
  return {
    zone: listing.settings.find((each) => each.name === "timezone")?.value,
    camera: cameras[0]?.name,
    person: people[0] && displayName(people[0]),
  };
}

// The page that opens if the address names none. A site with badges alone needs no camera.
export async function firstPage() {
  const isEmpty = async () =>
    !(await get("cameras")).cameras.length && !(await get("people", { limit: 1 })).total;
  return linkTo(hasRole("admin") && (await isEmpty().catch(() => false)) ? "setup" : "today");
}

function zoneForm() {
  const field = zoneField("Time zone");
  return form(field.show("zone", browserZone()), "Use this time zone", async (_, data) => {
    await saveSetting("timezone", field.read("zone", data), 0);
    redrawPage();
  });
}

function walk(camera, signal) {
  const outcome = h("div", { class: "stack", role: "status" });
  const link = (text, ...route) => h("a", { class: "button", href: linkTo(...route) }, text);
  const onNamed = (name) =>
    setChildren(
      outcome,
      notice(`Doorpost has recognised ${name}. It is set up, and records who passes.`, "good"),
      box(
        "row",
        link("See who is in today", "today"),
        link("Add more people", "people"),
        link("Add shifts", "settings", "shifts"),
        link("Schedule a backup", "settings", "backups"),
      ),
    );
  return [outcome, walkTest(camera, signal, onNamed)];
}

function steps({ zone, camera, person }, signal) {
  const action = (label, open) => () => box("row", button(label, open, "primary"));
  return [
    {
      title: "Choose the time zone",
      about: "Days and shifts go by the clock at the door.",
      done: zone,
      show: zoneForm,
    },
    {
      title: "Add a camera",
      about: "You need its address on your network, and its username and password.",
      done: camera,
      show: action("Add a camera", () => openCameraEditor({ onSaved: redrawPage })),
    },
    {
      title: "Add yourself",
      about: "One clear photo is enough. You can take it with this device.",
      done: person,
      show: action("Add a person", () => openAddPerson(redrawPage)),
    },
    {
      title: "Walk past the camera",
      about: "Walk towards it as you would on any day. Your name will appear here.",
      show: () => walk(camera, signal),
    },
  ];
}

export async function setupPage(signal) {
  if (!hasRole("admin")) throw new Error("Only an admin may set Doorpost up.");
  let progress;
  // Someone may take a step elsewhere, such as on the phone that they have at the door.
  const follow = async () => {
    const now = await loadProgress();
    const hasChanged = progress && JSON.stringify(now) !== JSON.stringify(progress);
    if (hasChanged && !signal.aborted && !document.querySelector("dialog[open]")) redrawPage();
    progress ??= now;
  };
  await poll(follow, POLL_S, signal);
  const all = steps(progress, signal);
  const current = all.find((step) => !step.done);
  const items = all.map((step, number) =>
    h(
      "li",
      { "aria-current": step === current && "step" },
      card(
        null,
        box(
          "row apart",
          h("h2", null, `${number + 1}. ${step.title}`),
          step.done && badge(`✓ ${step.done}`, "good"),
        ),
        step === current && [h("p", { class: "quiet" }, step.about), step.show()],
      ),
    ),
  );
  return [
    pageHeader("First steps", "Four steps lead to your own name on this screen."),
    h("ol", { class: "steps stack" }, items),
  ];
}
