// The Models page: shows the live pack and its calibration, and lets an admin compare another pack,
// swap to it, or roll back.
import { get, hasRole, poll, send } from "../api.js";
import {
  badge,
  box,
  button,
  card,
  definitionList,
  h,
  notice,
  pageHeader,
  setChildren,
  svg,
  table,
  toast,
} from "../dom.js";
import { capitalise } from "../format.js";
import { openDialog } from "../forms.js";

const ROLE_BADGES = {
  active: ["Live", "good"],
  candidate: ["Swapping in", "warn"],
  previous: ["Previous", "plain"],
};
const X_TICKS = ["1", "10", "100", "1k", "10k", "100k", "1M", "10M"];
const Y_TICKS = [0, 0.2, 0.4, 0.6, 0.8];

// Plots the score that two different people reach against the false match rate, on a log scale.
function calibrationPlot(curve, thresholds) {
  const x = (decades) => 36 + (decades / (X_TICKS.length - 1)) * 420;
  const y = (score) => 210 - (score / Y_TICKS.at(-1)) * 200;
  const horizontalLine = (score, classes) =>
    svg("line", {
      class: classes,
      x1: x(0),
      x2: x(X_TICKS.length - 1),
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
      "aria-label": "Chart of how rarely two different people reach each match score",
    },
    Y_TICKS.map((score) => [
      horizontalLine(score, "rule"),
      label(score, x(0) - 8, y(score) + 4, "end"),
    ]),
    X_TICKS.map((text, decades) => label(text, x(decades), 228, "middle")),
    Object.entries(thresholds).map(([scene, score]) => [
      horizontalLine(score, "level"),
      label(`${scene} ${score.toFixed(2)}`, x(0) + 6, y(score) + (score === lowest ? 14 : -5)),
    ]),
    svg("polyline", { class: "curve", points }),
    label("One pair of different people in this many reaches the score", 246, 246, "middle"),
  );
}

async function openComparison({ pack, embedder_licence, detector_licence }, refresh) {
  const waitingToast = toast(`Comparing ${pack} on your photos…`);
  const result = await send("POST", "models/comparison", { pack });
  waitingToast.remove();
  const row = (label, figures) => [
    label,
    `${figures.named} of ${figures.probes}`,
    `${figures.confused} of ${figures.people}`,
  ];
  const content = [
    h(
      "p",
      { class: "quiet" },
      "Both packs were tried on the photos of your own people, each at its own threshold. " +
        "The better pack names more faces and mixes up fewer people.",
    ),
    table(
      ["Pack", "Faces named", "People mixed up"],
      [row("Live", result.active), row(pack, result.candidate)],
    ),
    definitionList({
      "Recogniser licence": embedder_licence,
      "Detector licence": detector_licence,
    }),
    result.objection
      ? notice(`You cannot swap to this pack here. ${capitalise(result.objection)}.`, "bad")
      : notice("Cameras keep running during the swap, and you can roll back.", "good"),
  ];
  const swap = () => send("POST", "models/swap", { pack }).then(refresh);
  openDialog(`Compare ${pack}`, content, ...(result.objection ? ["Close"] : ["Swap to it", swap]));
}

function swapProgress({ swap, workers }, live) {
  const laggingWorkers = Object.values(workers).filter((model) => model !== live.model).length;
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
          swap.total
            ? `${swap.done} of ${swap.total} people prepared for the new pack`
            : "Comparing it with the live pack…",
        ),
      ),
    laggingWorkers > 0 &&
      notice(
        `Workers still on the old pack: ${laggingWorkers}. They switch by themselves. ` +
          `If this stays, run \`doorpost status\`.`,
        "warn",
      ),
  ];
}

export async function modelsPage(signal) {
  const content = box("stack");
  async function refresh() {
    const state = await get("models");
    const live = state.packs.find((pack) => pack.role === "active");
    const curve = state.calibration;
    const rollBack = () =>
      openDialog(
        "Roll back?",
        h("p", null, "The cameras return to the pack that they used before."),
        "Roll back",
        () => send("POST", "models/rollback").then(refresh),
      );
    const action = (pack) => {
      if (!hasRole("admin") || pack === live || !pack.calibrated) return "";
      return pack.role
        ? button("Roll back", rollBack, "small")
        : button("Compare", () => openComparison(pack, refresh), "small");
    };
    const rows = state.packs.map((pack) => [
      pack.pack,
      badge(...(ROLE_BADGES[pack.role] ?? [pack.calibrated ? "Ready" : "Not calibrated", "plain"])),
      pack.dimensions,
      pack.embedder_licence,
      action(pack),
    ]);
    const liveDetails = definitionList({
      Model: live.model,
      Detector: `${live.detector}, ${live.detector_licence}`,
      Recogniser: `${live.dimensions} dimensions, ${live.embedder_licence}`,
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
          "The curve shows how rarely two different people reach each match score. " +
            "A camera names someone only if their score is above the dashed line for its scene.",
        ),
        calibrationPlot(curve, state.thresholds),
      );
    setChildren(
      content,
      swapProgress(state, live),
      box("columns", card(`Live: ${live.pack}`, liveDetails), calibration),
      card("Packs", table(["Pack", "State", "Dimensions", "Licence", ""], rows)),
    );
  }
  await poll(refresh, 1.5, signal);
  return [
    pageHeader(
      "Models",
      "A pack holds the models that find and recognise faces. " +
        "To add one, run `doorpost models add`.",
    ),
    content,
  ];
}
