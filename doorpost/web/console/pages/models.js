// The live pack and its calibration; comparing, swapping and rolling back.
import { get, may, repeat, send } from "../api.js";
import {
  badge,
  box,
  button,
  card,
  facts,
  fill,
  h,
  heading,
  notice,
  svg,
  table,
  toast,
} from "../dom.js";
import { ask } from "../forms.js";
import { sentence } from "../format.js";

const ROLES = {
  active: ["Live", "good"],
  candidate: ["Swapping in", "warn"],
  previous: ["Previous", "plain"],
};
const DECADES = ["1", "10", "100", "1k", "10k", "100k", "1M", "10M"];
const SCORES = [0, 0.2, 0.4, 0.6, 0.8];

function plot(curve, thresholds) {
  const x = (decades) => 36 + (decades / (DECADES.length - 1)) * 420;
  const y = (score) => 210 - (score / SCORES.at(-1)) * 200;
  const across = (score, classes) =>
    svg("line", {
      class: classes,
      x1: x(0),
      x2: x(DECADES.length - 1),
      y1: y(score),
      y2: y(score),
    });
  const label = (text, left, top, anchor) =>
    svg("text", { x: left, y: top, "text-anchor": anchor }, text);
  const lowest = Math.min(...Object.values(thresholds));
  const points = curve.points
    .map((point) => `${x(-Math.log10(point.rate))},${y(point.score)}`)
    .join(" ");
  return svg(
    "svg",
    {
      class: "plot",
      viewBox: "0 0 480 250",
      role: "img",
      "aria-label": "The score that different people reach, by how rarely",
    },
    SCORES.map((score) => [across(score, "rule"), label(score, x(0) - 8, y(score) + 4, "end")]),
    DECADES.map((text, decades) => label(text, x(decades), 228, "middle")),
    Object.entries(thresholds).map(([scene, score]) => [
      across(score, "level"),
      label(`${scene} ${score.toFixed(2)}`, x(0) + 6, y(score) + (score === lowest ? 14 : -5)),
    ]),
    svg("polyline", { class: "curve", points }),
    label("Reached by one pair of strangers in this many", 246, 246, "middle"),
  );
}

async function compare({ pack, embedder_licence, detector_licence }, refresh) {
  const waiting = toast(`Comparing ${pack} on your photos…`);
  const result = await send("POST", "models/comparison", { pack });
  waiting.remove();
  const row = (label, figures) => [
    label,
    `${figures.named} of ${figures.probes}`,
    `${figures.confused} of ${figures.people}`,
  ];
  const content = [
    h("p", { class: "quiet" }, "On your own people's photos, each pack at its own threshold."),
    table(
      ["Pack", "Faces named", "People confused"],
      [row("Live", result.active), row(pack, result.candidate)],
    ),
    facts({ Embedder: embedder_licence, Detector: detector_licence }),
    result.objection
      ? notice(`${sentence(result.objection)}.`, "bad")
      : notice("Cameras keep running during the swap, and you can roll back.", "good"),
  ];
  const swap = () => send("POST", "models/swap", { pack }).then(refresh);
  ask(`Compare ${pack}`, content, ...(result.objection ? ["Close"] : ["Swap to it", swap]));
}

function progress({ swap, workers }, live) {
  const behind = Object.values(workers).filter((model) => model !== live.model).length;
  return [
    swap?.state === "done" && swap.pack === live.pack && notice(`${live.pack} is live.`, "good"),
    swap?.state === "failed" && notice(swap.detail, "bad"),
    ["comparing", "embedding"].includes(swap?.state) &&
      card(
        `Swapping to ${swap.pack}`,
        h("progress", swap.total ? { value: swap.done, max: swap.total } : null),
        h(
          "small",
          null,
          swap.total ? `${swap.done} of ${swap.total} people re-embedded` : "Comparing",
        ),
      ),
    behind > 0 && notice(`Workers that have yet to switch: ${behind}.`, "warn"),
  ];
}

export async function models(signal) {
  const content = box("stack");
  async function refresh() {
    const state = await get("models");
    const live = state.packs.find((pack) => pack.role === "active");
    const curve = state.calibration;
    const rollBack = () =>
      ask(
        "Roll back?",
        h("p", null, "The cameras return to the pack that they used before."),
        "Roll back",
        () => send("POST", "models/rollback").then(refresh),
      );
    const action = (pack) => {
      if (!may("admin") || pack === live || !pack.calibrated) return "";
      return pack.role
        ? button("Roll back", rollBack, "small")
        : button("Compare", () => compare(pack, refresh), "small");
    };
    const rows = state.packs.map((pack) => [
      pack.pack,
      badge(...(ROLES[pack.role] ?? [pack.calibrated ? "Ready" : "Not set up", "plain"])),
      pack.dimensions,
      pack.embedder_licence,
      action(pack),
    ]);
    const about = facts({
      Model: live.model,
      Detector: `${live.detector}, ${live.detector_licence}`,
      Embedder: `${live.dimensions} dimensions, ${live.embedder_licence}`,
      "Calibrated on": curve && `${curve.source}, ${curve.people.toLocaleString()} people`,
      Workers: String(Object.keys(state.workers).length),
    });
    const calibration =
      curve &&
      card(
        "Calibration",
        h(
          "p",
          { class: "quiet" },
          "The score that two different people reach, by how rarely. A name needs its scene's line.",
        ),
        plot(curve, state.thresholds),
      );
    fill(
      content,
      progress(state, live),
      box("columns", card(`Live: ${live.pack}`, about), calibration),
      card("Packs", table(["Pack", "State", "Dimensions", "Licence", ""], rows)),
    );
  }
  await repeat(refresh, 1.5, signal);
  return [
    heading("Models", "Add or train a pack on the command line, and it appears here."),
    content,
  ];
}
