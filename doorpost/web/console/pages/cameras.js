// Each camera's state, why it skips faces, and its live picture.
import { get, listen, may, repeat } from "../api.js";
import { badge, box, button, card, empty, facts, fill, h, heading, notice } from "../dom.js";
import { nameOf, sentence } from "../words.js";

const [NAMED, UNKNOWN, OPEN, ZONE] = ["#4ade80", "#fbbf24", "#e5e7eb", "#60a5fa"];

async function paint(canvas, frame) {
  const image = h("img", { src: `data:image/jpeg;base64,${frame.jpeg}` });
  await image.decode();
  const [width, height] = ([canvas.width, canvas.height] = [image.width, image.height]);
  const pen = canvas.getContext("2d");
  pen.drawImage(image, 0, 0);
  Object.assign(pen, { lineWidth: 2, font: "600 17px system-ui, sans-serif", strokeStyle: ZONE });
  pen.beginPath();
  frame.zone?.forEach(([x, y]) => pen.lineTo(x * width, y * height));
  pen.closePath();
  pen.stroke();
  const labels = frame.faces.map((face) => {
    const [left, top, right, bottom] = face.box.map((value, index) => value * (index % 2 ? height : width));
    const label = nameOf(face) ?? (face.unknown ? "Unknown" : null);
    pen.strokeStyle = pen.fillStyle = face.person_id ? NAMED : face.unknown ? UNKNOWN : OPEN;
    pen.strokeRect(left, top, right - left, bottom - top);
    if (!label) return "someone";
    pen.fillRect(left - 1, top - 26, pen.measureText(label).width + 14, 26);
    pen.fillStyle = "#111";
    pen.fillText(label, left + 6, top - 7);
    return label;
  });
  canvas.setAttribute("aria-label", `In view: ${labels.join(", ") || "nobody"}`);
}

function preview(name, signal) {
  const canvas = h("canvas", { role: "img", hidden: true, width: 800, height: 450 });
  let watching = null;
  const toggle = button("Watch live", () => show(!watching));
  function show(on) {
    watching?.abort();
    watching = on ? new AbortController() : null;
    canvas.hidden = !on;
    toggle.textContent = on ? "Stop watching" : "Watch live";
    if (on) listen(`cameras/${encodeURIComponent(name)}/preview`, AbortSignal.any([signal, watching.signal]), (frame) => paint(canvas, frame));
  }
  document.addEventListener("visibilitychange", () => show(false), { signal });
  return box("stack", canvas, box("row", toggle));
}

function details({ name, site, status }, cures) {
  const state = !status ? badge("Not watched", "bad") : !status.up ? badge("Down", "bad") : status.keeping_up ? badge("Up", "good") : badge("Overloaded", "warn");
  const top = box("row apart", h("h2", null, name), state);
  if (!status?.up) return [top, h("p", { class: "quiet" }, status ? `${sentence(status.reason)}.` : "No worker has taken it.")];
  const skipped = Object.keys(cures).filter((reason) => status.faces[reason]).sort((a, b) => status.faces[b] - status.faces[a]);
  const rise = status.threshold_rise ? `, raised by ${status.threshold_rise} for this camera` : "";
  return [
    top,
    facts({
      Picture: `${status.reason.replace("receiving ", "")}, ${status.fps} frames a second analysed`,
      Scene: `${status.scene}, at the site ${site}`,
      Threshold: `${status.threshold.toFixed(2)}${rise}`,
      Faces: `${status.faces.recognized ?? 0} recognised, ${status.faces.unknown ?? 0} unknown`,
    }),
    skipped.map((reason) => notice([h("strong", null, `${status.faces[reason]} skipped as ${reason.replace("_", " ")}. `), cures[reason]], "plain")),
  ];
}

export async function cameras(signal) {
  const [alarms, grid, cards] = [box("stack"), box("columns fill"), new Map()];
  const none = card(null, empty("There is no camera yet. Add a [cameras.NAME] table to doorpost.toml."));
  const refresh = async () => {
    const health = await get("cameras");
    fill(alarms, health.alarms.map((text) => notice(text, "bad")));
    for (const camera of health.cameras) {
      if (!cards.has(camera.name)) cards.set(camera.name, card(null, box("stack"), preview(camera.name, signal)));
      const [text, picture] = cards.get(camera.name).children;
      fill(text, details(camera, health.cures));
      picture.hidden = !(may("operator") && camera.status?.up && camera.status.preview);
    }
    const shown = health.cameras.map((camera) => cards.get(camera.name));
    if (shown.length !== grid.children.length || shown.some((each) => !grid.contains(each))) grid.replaceChildren(...shown);
    none.hidden = shown.length > 0;
  };
  await repeat(refresh, 2, signal);
  return [heading("Cameras", "A live picture is made only while someone watches, and is never stored."), alarms, grid, none];
}
