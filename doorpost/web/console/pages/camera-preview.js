// One camera's live picture. One at a time, since a browser has only six connections to a server.
import { listen } from "../api.js";
import { h } from "../dom.js";
import { ask } from "../forms.js";
import { nameOf } from "../format.js";

const COLOURS = {
  named: "#4ade80",
  unknown: "#fbbf24",
  open: "#e5e7eb",
  zone: "#60a5fa",
  outside: "#0008",
};

function paintZone(pen, corners) {
  const { width, height } = pen.canvas;
  const zone = new Path2D();
  corners.forEach(([x, y]) => zone.lineTo(x * width, y * height));
  zone.closePath();
  const outside = new Path2D(zone);
  outside.rect(0, 0, width, height);
  Object.assign(pen, { fillStyle: COLOURS.outside, strokeStyle: COLOURS.zone });
  pen.fill(outside, "evenodd");
  pen.stroke(zone);
}

// Returns what to call the face.
function paintFace(pen, face) {
  const { width, height } = pen.canvas;
  const [left, top, right, bottom] = face.box.map((value, n) => value * (n % 2 ? height : width));
  const unnamed = face.unknown ? "unknown" : "open";
  pen.strokeStyle = pen.fillStyle = COLOURS[face.person_id ? "named" : unnamed];
  pen.strokeRect(left, top, right - left, bottom - top);
  if (!face.person_id && !face.unknown) return "someone";
  const label = nameOf(face) ?? "Unknown";
  pen.fillRect(left - 1, top - 26, pen.measureText(label).width + 14, 26);
  pen.fillStyle = "#111";
  pen.fillText(label, left + 6, top - 7);
  return label;
}

async function paint(canvas, frame) {
  const image = h("img", { src: `data:image/jpeg;base64,${frame.jpeg}` });
  await image.decode();
  Object.assign(canvas, { width: image.width, height: image.height });
  const pen = canvas.getContext("2d");
  pen.drawImage(image, 0, 0);
  Object.assign(pen, { lineWidth: 2, font: "600 17px system-ui, sans-serif" });
  if (frame.zone) paintZone(pen, frame.zone);
  const labels = frame.faces.map((face) => paintFace(pen, face));
  canvas.setAttribute("aria-label", `In view: ${labels.join(", ") || "nobody"}`);
}

export function watch(name) {
  const canvas = h("canvas", { role: "img", width: 800, height: 450 });
  const watching = new AbortController();
  const dialog = ask(name, canvas, "Stop watching");
  dialog.classList.add("large");
  dialog.addEventListener("close", () => watching.abort());
  listen(`cameras/${encodeURIComponent(name)}/preview`, watching.signal, (frame) =>
    paint(canvas, frame),
  );
}
