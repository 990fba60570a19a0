// Adds, changes and removes a camera. An address can be saved only once it has shown a picture.
import { box, button, h, hint, toast } from "../../dom.js";
import { capitalise } from "../../format.js";
import { inputField, openDialog, selectField } from "../../forms.js";
import { loadSettings, removeSetting, saveSetting } from "../../settings-api.js";
import { accessRules } from "./access-rules.js";
import { openAddressDialog, openFindDialog } from "./camera-address.js";
import { CameraPicture } from "./camera-picture.js";
import { Trial } from "./camera-trial.js";
import { SubstreamField } from "./substream-field.js";

const PREFIX = "cameras.";
const DEFAULTS = { scene: "attendance", site: "default", attendance: true };
const DIRECTIONS = { "": "Both ways, or not sure", in: "In", out: "Out" };
const SCENES = { attendance: "Attendance: the usual choice", access: "Access: stricter" };
const CONNECTION_KEYS = ["url", "username", "password", "tls_verify", "tls_name"];
const NOT_TRIED = "The camera sends no picture at this address, so it cannot be saved yet.";

const nameOf = (setting) => setting.name.slice(PREFIX.length);
// A pasted address may hold the password, before its host or in its path.
const originOf = (url) => url.replace(/\/\/.*@/, "//").match(/^\w+:\/\/[^/?#]*/)?.[0];

function detailFields(value, { scenes, sites }, isNew, rules) {
  const { scene, site, attendance, direction = "", entrance, access } = { ...DEFAULTS, ...value };
  const options = (names, label) => Object.fromEntries(names.map((name) => [name, label(name)]));
  const sceneOptions = options([...scenes, scene], (name) =>
    Object.hasOwn(SCENES, name) ? SCENES[name] : name,
  );
  const siteOptions = options([...sites, site], (name) =>
    name === DEFAULTS.site ? capitalise(name) : name,
  );
  const counts = h("input", { type: "checkbox", name: "attendance", checked: attendance });
  return [
    isNew &&
      inputField("Name", "name", { required: true, maxlength: 64, placeholder: "Front door" }),
    selectField("Direction of the people it sees", "direction", DIRECTIONS, direction),
    hint("Choose In or Out only if cameras cover both the way in and the way out."),
    selectField("Scene", "scene", sceneOptions, scene),
    selectField("Site", "site", siteOptions, site),
    hint("The scene sets how sure a name must be. Only people of the site are recognised."),
    h("label", { class: "checkbox" }, counts, "Counts for attendance"),
    !isNew && hint("This also decides the past days of months that are not closed."),
    h(
      "details",
      { open: Boolean(entrance || access?.length) },
      h("summary", null, "Entrance and access rules"),
      box(
        "stack",
        inputField("Entrance, if it shares one", "entrance", { maxlength: 64, value: entrance }),
        hint("Cameras that name the same entrance back each other up when one is down."),
        rules.element,
      ),
    ),
  ];
}

// What the fields say, without the defaults that nobody has set.
function detailsOf(fields, before) {
  const chosen = { scene: fields.scene, site: fields.site, attendance: Boolean(fields.attendance) };
  const isSet = ([key, value]) => key in before || value !== DEFAULTS[key];
  return {
    ...Object.fromEntries(Object.entries(chosen).filter(isSet)),
    direction: fields.direction || undefined,
    entrance: fields.entrance.trim() || undefined,
  };
}

// The picture beside the camera's other settings. `start` has the connection, and for a new camera
// its running trial and the streams that were found.
function openPictureDialog(setting, choices, start, onSaved) {
  const saved = setting && { ...setting, name: nameOf(setting) };
  const before = setting?.value ?? {};
  let { connection } = start;
  const newTrial = () => new Trial(connection, saved);
  const picture = new CameraPicture(before, () => picture.follow(newTrial()));
  const rules = accessRules(before.access);
  const substream = new SubstreamField(
    saved,
    () => connection,
    () =>
      start.found?.streams.find((each) => each.url === connection.url)?.substream ??
      picture.trial.sight?.usual_substream,
  );

  const address = h("span", { class: "quiet grow address" }, originOf(connection.url));
  const changeAddress = () =>
    openAddressDialog({ connection, found: start.found, saved }, (tried, trial) => {
      const hasMoved = tried.url !== connection.url;
      [connection, address.textContent] = [tried, originOf(tried.url)];
      picture.follow(trial);
      if (hasMoved) substream.startOver();
    });
  const fields = box(
    "camera-editor",
    box(
      "stack",
      picture.element,
      box("row", address, button("Change the address or login", changeAddress, "small")),
      substream.element,
    ),
    box("stack", detailFields(before, choices, !saved, rules)),
  );

  async function save(values) {
    const isChanged = CONNECTION_KEYS.some((key) => connection[key] !== before[key]);
    if (isChanged && !picture.trial.hasPassed) throw new Error(NOT_TRIED);
    const name = saved?.name ?? values.name.trim();
    const value = {
      ...before,
      ...connection,
      ...detailsOf(values, before),
      substream: await substream.value(),
      rotation: picture.rotation,
      zone: picture.zone.value(),
      access: rules.value(),
    };
    await saveSetting(PREFIX + name, value, setting?.version ?? 0);
    dialog.addEventListener("close", () => {
      toast(`Saved the camera ${name}.`);
      onSaved?.(name);
    });
  }
  const title = saved ? `Edit the camera ${saved.name}` : "Set up the camera";
  const dialog = openDialog(title, fields, "Save the camera", save);
  if (!dialog.contains(fields)) return start.trial?.stop();
  dialog.classList.add("large");
  dialog.addEventListener("close", () => {
    picture.trial.stop();
    substream.stop();
  });
  // A browser cannot point at a faulty field that is folded away.
  dialog.addEventListener(
    "invalid",
    ({ target }) => target.closest("details")?.setAttribute("open", ""),
    true,
  );
  picture.follow(start.trial ?? newTrial());
  if (!saved) substream.startOver();
  dialog.querySelector("[name=name]")?.focus({ preventScroll: true });
}

// Without `setting`, it adds a camera. `onSaved` gets the camera's name.
export async function openCameraEditor({ setting, onSaved }) {
  const choices = await loadSettings();
  if (setting) {
    const connection = Object.fromEntries(CONNECTION_KEYS.map((key) => [key, setting.value[key]]));
    return openPictureDialog(setting, choices, { connection }, onSaved);
  }
  openFindDialog((start) => {
    const dialog = openAddressDialog(start, (connection, trial) =>
      openPictureDialog(undefined, choices, { connection, trial, found: start.found }, onSaved),
    );
    // A full address leaves nothing to choose.
    if (!start.found) dialog.querySelector("form").requestSubmit();
  });
}

export function confirmRemoveCamera(setting, onRemoved) {
  const name = nameOf(setting);
  const effect =
    "Doorpost stops watching it, and its address, login and zone are no longer set. " +
    "The passages that it has recorded stay.";
  openDialog(`Remove the camera ${name}?`, h("p", null, effect), "Remove the camera", async () => {
    await removeSetting(setting.name, setting.version);
    toast(`Removed the camera ${name}.`);
    onRemoved?.(name);
  });
}
