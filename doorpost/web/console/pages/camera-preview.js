// Shows one camera's live picture in a dialog. Each preview holds a connection open and a browser
// allows only six to a server, so the console shows one camera at a time.
import { subscribe } from "../api.js";
import { h } from "../dom.js";
import { displayName } from "../format.js";
import { openDialog } from "../forms.js";

const COLOURS = {
  named: "#4ade80",
  unknown: "#fbbf24",
  spoof: "#f87171",
  undecided: "#e5e7eb",
  zone: "#60a5fa",
  outside: "#0008",
};

function paintZone(context, corners) {
  const { width, height } = context.canvas;
  const zone = new Path2D();
  corners.forEach(([x, y]) => zone.lineTo(x * width, y * height));
  zone.closePath();
  const outside = new Path2D(zone);
  outside.rect(0, 0, width, height);
  Object.assign(context, { fillStyle: COLOURS.outside, strokeStyle: COLOURS.zone });
  context.fill(outside, "evenodd");
  context.stroke(zone);
}

// Draws the face's box and name, and returns the words that a screen reader says for it.
function paintFace(context, face) {
  const { width, height } = context.canvas;
  const [left, top, right, bottom] = face.box.map((value, n) => value * (n % 2 ? height : width));
  const unnamed = face.unknown ? "unknown" : "undecided";
  const named = face.spoof ? "spoof" : "named";
  context.strokeStyle = context.fillStyle = COLOURS[face.person_id ? named : unnamed];
  context.strokeRect(left, top, right - left, bottom - top);
  if (!face.person_id && !face.unknown) return "someone";
  const label = `${face.spoof ? "A picture of " : ""}${displayName(face) ?? "Unknown"}`;
  context.fillRect(left - 1, top - 26, context.measureText(label).width + 14, 26);
  context.fillStyle = "#111";
  context.fillText(label, left + 6, top - 7);
  return label;
}

async function paint(canvas, frame) {
  const image = h("img", { src: `data:image/jpeg;base64,${frame.jpeg}` });
  await image.decode();
  Object.assign(canvas, { width: image.width, height: image.height });
  const context = canvas.getContext("2d");
  context.drawImage(image, 0, 0);
  Object.assign(context, { lineWidth: 2, font: "600 17px system-ui, sans-serif" });
  if (frame.zone) paintZone(context, frame.zone);
  const labels = frame.faces.map((face) => paintFace(context, face));
  canvas.setAttribute("aria-label", `In view: ${labels.join(", ") || "nobody"}`);
}

export function openPreview(name) {
  const canvas = h("canvas", { role: "img", width: 800, height: 450 });
  const controller = new AbortController();
  const dialog = openDialog(name, canvas, "Stop watching");
  dialog.classList.add("large");
  dialog.addEventListener("close", () => controller.abort());
  subscribe(`cameras/${encodeURIComponent(name)}/preview`, controller.signal, (frame) =>
    paint(canvas, frame),
  );
}
