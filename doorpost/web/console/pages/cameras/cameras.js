// The Cameras page: each camera's state, why its faces are skipped, and what to change. An admin
// also adds, edits, removes and walk-tests cameras here.
import { get, hasRole, poll } from "../../api.js";
import {
  box,
  button,
  card,
  definitionList,
  emptyState,
  h,
  pageHeader,
  setChildren,
} from "../../dom.js";
import { capitalise, countOf } from "../../format.js";
import { loadSettings } from "../../settings-api.js";
import { confirmRemoveCamera, openCameraEditor } from "./camera-editor.js";
import { openLiveDialog, openPreview } from "./camera-preview.js";
import { adviceNotice, stateBadge, stateNotice } from "./camera-state.js";
import { walkTest } from "./walk-test.js";

const PREFIX = "cameras.";
const LIVENESS = {
  on: "On",
  off: "Off, so a photo held up to this camera is recognised",
  "no colour": "Cannot judge while the picture has no colour, as at night",
};
const QUIET_BY = {
  "packet sizes": "Rests, and wakes when the stream's data shows movement",
  "motion vectors": "Rests, and wakes when the camera's encoder reports movement",
  substream: "Watches the substream for movement",
  decoding: "Looks at the main stream all the time",
};
const DIRECTIONS = { in: "People coming in", out: "People going out" };

function skippedFaceNotices({ faces }, cures) {
  return Object.keys(cures)
    .filter((reason) => faces[reason])
    .sort((a, b) => faces[b] - faces[a])
    .map((reason) =>
      adviceNotice(
        `Faces skipped as ${reason.replace("_", " ")}: ${faces[reason]}`,
        cures[reason],
        "plain",
      ),
    );
}

function runningDetails({ site, status }, cures) {
  const rises = [
    [status.site_rise, "the people enrolled at this site look alike"],
    [status.threshold_rise, "different people look alike to this camera"],
  ]
    .filter(([rise]) => rise)
    .map(([rise, cause]) => `, raised by ${rise} because ${cause}`);
  const { recognized = 0, unknown = 0, spoof = 0 } = status.faces;
  return [
    definitionList({
      State: capitalise(status.reason),
      Analysed: status.resting ? "Resting, as nothing moves" : `${status.fps} frames a second`,
      Scene: `${status.scene}, at the site ${site}`,
      "Match threshold": `${status.threshold.toFixed(2)}${rises.join("")}`,
      "Photo check": LIVENESS[status.liveness],
      ...(status.quiet_by && { "While nobody passes": QUIET_BY[status.quiet_by] }),
      Faces: `${recognized} recognised, ${unknown} unknown, ${spoof} refused as pictures`,
    }),
    skippedFaceNotices(status, cures),
    status.saving && h("p", { class: "quiet" }, `To save processor time: ${status.saving}`),
  ];
}

function settingDetails({ value, source }) {
  const pairs = Object.entries({
    Address: value.url,
    Substream: value.substream,
    "User name": value.username,
    Watches: DIRECTIONS[value.direction] ?? "Both directions",
    Entrance: value.entrance,
    Attendance: value.attendance === false ? "Not counted" : "Counted",
    Zone: value.zone ? countOf(value.zone.length, "corner") : "The whole picture",
    Rotation: value.rotation && `${value.rotation}°`,
    Access: value.access?.length && countOf(value.access.length, "rule"),
  });
  return [
    source === "file" &&
      h("p", { class: "quiet" }, "From the file doorpost.toml, so it can be changed only there."),
    definitionList(Object.fromEntries(pairs.filter(([, text]) => text))),
  ];
}

// Joins what the workers report with the settings, which only an admin may read.
function withSettings(cameras, settings) {
  const byName = new Map(cameras.map((camera) => [camera.name, camera]));
  for (const setting of settings.filter((each) => each.name.startsWith(PREFIX))) {
    const { fault } = setting;
    const name = setting.name.slice(PREFIX.length);
    const reported = byName.get(name) ?? { name, state: "unclaimed" };
    byName.set(name, { ...reported, setting, ...(fault && { state: "faulty", fault }) });
  }
  return [...byName.values()].sort((a, b) => a.name.localeCompare(b.name));
}

// `actions` are given the camera's name, since a card stays for as long as it looks the same.
function cameraCard(camera, cures, actions) {
  const { name, status, setting } = camera;
  const isFromFile = setting?.source === "file";
  const action = (label, run, classes) =>
    button(label, () => run(name), classes, { "aria-label": `${label}: ${name}` });
  const buttons = [
    status?.up && status.preview && hasRole("operator") && action("Watch live", actions.watch),
    !camera.fault && hasRole("admin") && action("Walk test", actions.walk),
    setting && !isFromFile && action("Edit", actions.edit),
    setting && !isFromFile && action("Remove", actions.remove, "danger"),
  ].filter(Boolean);
  return card(
    null,
    box("row apart", h("h2", null, name), stateBadge(camera)),
    stateNotice(camera),
    status?.up && runningDetails(camera, cures),
    status && !status.up && !setting && definitionList({ Address: status.address }),
    setting && settingDetails(setting),
    buttons.length > 0 && box("row", buttons),
  );
}

export async function camerasPage(signal) {
  const content = box("stack");
  // A worker goes on reporting a removed camera for a few seconds.
  const removed = new Set();
  let cameras = [];
  let updatePreview;
  let refreshes = 0;

  const find = (name) => cameras.find((camera) => camera.name === name);
  const add = () => openCameraEditor({ onSaved: refresh });
  const actions = {
    watch: (name) => (updatePreview = openPreview(find(name))),
    walk: (name) => openLiveDialog(`Walk test: ${name}`, "Finish", (open) => walkTest(name, open)),
    edit: (name) => openCameraEditor({ setting: find(name).setting, onSaved: refresh }),
    remove: (name) =>
      confirmRemoveCamera(find(name).setting, () => {
        removed.add(name);
        return refresh();
      }),
  };
  const noCameras = () =>
    card(
      null,
      hasRole("admin")
        ? [
            emptyState("No camera yet. You need its address and its login."),
            box("row centred", button("Add the first camera", add)),
          ]
        : emptyState("No camera yet. An admin can add one on this page."),
    );

  async function refresh() {
    const number = ++refreshes;
    const [health, stored] = await Promise.all([
      get("cameras"),
      hasRole("admin") && loadSettings(),
    ]);
    // A refresh after a change may overtake the regular one.
    if (number !== refreshes) return;
    cameras = withSettings(health.cameras, stored.settings ?? []);
    for (const name of removed) if (!find(name) || find(name).setting) removed.delete(name);
    cameras = cameras.filter((camera) => !removed.has(camera.name));
    updatePreview?.(cameras);
    const cards = cameras.map((camera) => cameraCard(camera, health.cures, actions));
    setChildren(content, cards.length ? box("columns fill", cards) : noCameras());
  }
  await poll(refresh, 2, signal);
  return [
    pageHeader(
      "Cameras",
      "Face counts start when Doorpost starts reading a camera. Live pictures are never stored.",
      hasRole("admin") && button("Add a camera", add, "primary"),
    ),
    content,
  ];
}
