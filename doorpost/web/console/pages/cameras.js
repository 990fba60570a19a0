// The Cameras page: each camera's state, why its faces are skipped, and what to change.
import { get, hasRole, poll } from "../api.js";
import {
  badge,
  box,
  button,
  card,
  definitionList,
  emptyState,
  h,
  notice,
  pageHeader,
  setChildren,
} from "../dom.js";
import { capitalise } from "../format.js";
import { openPreview } from "./camera-preview.js";

const OVERLOADED =
  "Doorpost cannot keep up with this camera and may miss people. " +
  "Lower the camera's frame rate, or give Doorpost more cores or another server.";
const NO_WORKER =
  "Doorpost is not reading this camera. " +
  "Start `doorpost worker`, or check that a running worker serves the camera's site.";
const LIVENESS = {
  on: "On",
  off: "Off, so a photo held up to this camera is recognised",
  "no colour": "Cannot judge while the picture has no colour, as at night",
};

function stateBadge(status) {
  if (!status) return badge("Not watched", "bad");
  if (!status.up) return badge("Down", "bad");
  return status.keeping_up ? badge("Up", "good") : badge("Overloaded", "warn");
}

const adviceNotice = (problem, cure, tone) =>
  notice([h("strong", null, `${problem}. `), cure], tone);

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

function cameraDetails({ name, site, status }, cures) {
  if (!status) return notice(NO_WORKER, "bad");
  if (!status.up)
    return [
      definitionList({ Address: status.address }),
      adviceNotice(capitalise(status.reason), status.cure, "bad"),
    ];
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
      Analysed: `${status.fps} frames a second`,
      Scene: `${status.scene}, at the site ${site}`,
      "Match threshold": `${status.threshold.toFixed(2)}${rises.join("")}`,
      "Photo check": LIVENESS[status.liveness],
      Faces: `${recognized} recognised, ${unknown} unknown, ${spoof} refused as pictures`,
    }),
    !status.keeping_up && notice(OVERLOADED, "warn"),
    skippedFaceNotices(status, cures),
    hasRole("operator") &&
      status.preview &&
      box(
        "row",
        button("Watch live", () => openPreview(name)),
      ),
  ];
}

export async function camerasPage(signal) {
  const content = box("stack");
  const noCamerasCard = () =>
    card(
      null,
      emptyState(
        "No camera is set up yet. Add a [cameras.NAME] section with its url to doorpost.toml.",
      ),
    );
  async function refresh() {
    const health = await get("cameras");
    const cards = health.cameras.map((camera) =>
      card(
        null,
        box("row apart", h("h2", null, camera.name), stateBadge(camera.status)),
        cameraDetails(camera, health.cures),
      ),
    );
    setChildren(
      content,
      health.alarms.map((text) => notice(text, "bad")),
      cards.length ? box("columns fill", cards) : noCamerasCard(),
    );
  }
  await poll(refresh, 2, signal);
  return [
    pageHeader(
      "Cameras",
      "Face counts start when Doorpost starts reading a camera. Live pictures are never stored.",
    ),
    content,
  ];
}
