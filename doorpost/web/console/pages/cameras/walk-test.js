// The walk test: beside the live picture, how each face was seen, its verdict, and what to change.
import { subscribe } from "../../api.js";
import { badge, box, emptyState, h, notice, setChildren } from "../../dom.js";
import { displayName } from "../../format.js";
import { PICTURES_OFF, stateNotice } from "./camera-state.js";
import { cameraTime, livePicture } from "./live-picture.js";

const MAX_PASSERS = 20;
// The service sends news every second.
const SILENT_MS = 5000;
const VERDICTS = {
  undecided: ["Deciding…", "plain"],
  recognized: ["Recognised as", "good"],
  spoof: ["Looks like a photo of", "bad"],
  unknown: ["Not recognised", "warn"],
  outside_zone: ["Outside the zone", "plain"],
  too_small: ["Too small", "warn"],
  turned_away: ["Turned too far away", "warn"],
  blurred: ["Too blurred", "warn"],
  dark: ["Too dark", "warn"],
  unclear: ["Not clearly a face", "warn"],
  too_brief: ["Seen too briefly", "warn"],
  motionless: ["Never moved, like a poster", "plain"],
};
const NO_CAMERA = "Doorpost does not have this camera. If it was just saved, wait a moment.";
const NOBODY_YET =
  "Walk past the camera as people will. If nothing shows here, faces are too small or too dark " +
  "to be found: move the camera closer, or add light.";

function passerItem(passer, site) {
  const [words, tone] = VERDICTS[passer.verdict];
  const figure = (measure, label, value, unit) =>
    h(
      "div",
      { class: passer.weak.includes(measure) && "weak" },
      h("dt", null, label, passer.weak.includes(measure) && " (poor)"),
      h("dd", null, value == null ? "–" : `${value}${unit}`),
    );
  return h(
    "li",
    { class: "stack" },
    box(
      "row apart",
      badge(passer.person_id ? `${words} ${displayName(passer)}` : words, tone),
      h("small", null, passer.final ? cameraTime(passer.time_s, site) : "Passing now"),
    ),
    h(
      "dl",
      null,
      figure("size", "Size", passer.width_px, " px"),
      figure("light", "Light", passer.light_percent, "%"),
      figure("angle", "Angle", passer.turn_deg, "°"),
    ),
    h("p", null, passer.advice ?? (passer.verdict === "recognized" && "Nothing to change.")),
  );
}

const DECIDED = ["recognized", "spoof", "unknown"];

// The service reports only recent faces, so the page keeps the verdicts of those that have left.
// A face that was in view when its camera stopped is never reported as final.
function merged(before, reported) {
  const left = before
    .filter((each) => each.final || DECIDED.includes(each.verdict))
    .map((each) => ({ ...each, final: true }));
  const byId = new Map([...left, ...reported].map((each) => [each.id, each]));
  return [...byId.values()].sort((a, b) => b.time_s - a.time_s).slice(0, MAX_PASSERS);
}

// Runs until `signal` aborts. `onNamed` gets the name for each passage that is recognised.
export function walkTest(cameraName, signal, onNamed) {
  const picture = livePicture();
  const state = h("div", { class: "stack", role: "status" });
  const results = h("section", { class: "passers", tabindex: 0, "aria-label": "Faces" });
  const announced = new Set();
  let passers = [];
  let site;
  let timer;

  function showPassers(reported) {
    passers = merged(passers, reported);
    const items = passers.map((each) => passerItem(each, site));
    setChildren(results, items.length ? h("ol", null, items) : emptyState(NOBODY_YET));
    for (const passer of reported)
      if (passer.verdict === "recognized" && !announced.has(passer.id)) {
        announced.add(passer.id);
        onNamed?.(displayName(passer));
      }
  }

  function expectNews() {
    clearTimeout(timer);
    timer = setTimeout(() => {
      setChildren(state, notice("No news from Doorpost. The test goes on once it is back.", "bad"));
      showPassers([]);
    }, SILENT_MS);
  }

  function onNews({ camera, has_picture: hasPicture, frame, passers: reported }) {
    expectNews();
    site = camera?.site ?? site;
    const hasNoPicture = Boolean(camera) && !hasPicture;
    picture.element.hidden = hasNoPicture;
    setChildren(
      state,
      camera ? stateNotice(camera) : notice(NO_CAMERA, "warn"),
      hasNoPicture && notice(`${PICTURES_OFF} The test works without them.`, "plain"),
    );
    if (frame) picture.show(frame, site);
    if (reported || !camera?.status?.up) showPassers(reported ?? []);
  }

  showPassers([]);
  expectNews();
  subscribe(`cameras/${encodeURIComponent(cameraName)}/walk-test`, signal, onNews);
  return box("walk-test stack", state, box("beside", picture.element, results));
}
