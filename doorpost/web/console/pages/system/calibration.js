// The live pack's calibration: how rarely two different people reach each match score.
import { card, h, svg } from "../../dom.js";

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

export const calibrationCard = (curve, thresholds) =>
  card(
    "Calibration",
    h(
      "p",
      { class: "quiet" },
      "The curve shows how rarely two different people reach each match score. " +
        "A camera names someone only if their score is above the dashed line for its scene.",
    ),
    calibrationPlot(curve, thresholds),
  );
