// Each camera's state, and why it skips faces.
import { get, may, repeat } from "../api.js";
import { badge, box, button, card, empty, facts, fill, h, heading, notice } from "../dom.js";
import { sentence } from "../format.js";
import { watch } from "./camera-preview.js";

const OVERLOADED = "It loses frames, and passers. Lower its frame rate, or add cores or hosts.";
const UNWATCHED = "No worker has it. Start `doorpost worker`, or check that one serves its site.";

function state(status) {
  if (!status) return badge("Not watched", "bad");
  if (!status.up) return badge("Down", "bad");
  return status.keeping_up ? badge("Up", "good") : badge("Overloaded", "warn");
}

const advice = (what, cure, tone) => notice([h("strong", null, `${what}. `), cure], tone);

function skips({ faces }, cures) {
  return Object.keys(cures)
    .filter((reason) => faces[reason])
    .sort((a, b) => faces[b] - faces[a])
    .map((reason) =>
      advice(`${faces[reason]} skipped as ${reason.replace("_", " ")}`, cures[reason], "plain"),
    );
}

function details({ name, site, status }, cures) {
  if (!status) return notice(UNWATCHED, "bad");
  if (!status.up)
    return [
      facts({ Address: status.address }),
      advice(sentence(status.reason), status.cure, "bad"),
    ];
  const rise = status.threshold_rise ? `, raised by ${status.threshold_rise} for this camera` : "";
  return [
    facts({
      State: sentence(status.reason),
      Analysed: `${status.fps} frames a second`,
      Scene: `${status.scene}, at the site ${site}`,
      Threshold: `${status.threshold.toFixed(2)}${rise}`,
      Faces: `${status.faces.recognized ?? 0} recognised, ${status.faces.unknown ?? 0} unknown`,
    }),
    !status.keeping_up && notice(OVERLOADED, "warn"),
    skips(status, cures),
    may("operator") &&
      status.preview &&
      box(
        "row",
        button("Watch live", () => watch(name)),
      ),
  ];
}

export async function cameras(signal) {
  const content = box("stack");
  const none = () =>
    card(null, empty("There is no camera yet. Add a [cameras.NAME] table to doorpost.toml."));
  async function refresh() {
    const health = await get("cameras");
    const cards = health.cameras.map((camera) =>
      card(
        null,
        box("row apart", h("h2", null, camera.name), state(camera.status)),
        details(camera, health.cures),
      ),
    );
    fill(
      content,
      health.alarms.map((text) => notice(text, "bad")),
      cards.length ? box("columns fill", cards) : none(),
    );
  }
  await repeat(refresh, 2, signal);
  return [
    heading(
      "Cameras",
      "Faces are counted since a worker took the camera. Live pictures are never stored.",
    ),
    content,
  ];
}
