// A camera's live picture, with its zone, a label for each face, and a legend. A picture that is
// not followed by another is marked as stopped, whatever the cause, until the next one comes.
import { box, h, setChildren } from "../../dom.js";
import { clockName, displayName, formatInSiteZone, zoneOfSite } from "../../format.js";

const STOPPED_MS = 3000;
const LEGEND = {
  named: "Recognised",
  unknown: "Not recognised",
  spoof: "Taken for a photo",
  undecided: "Not decided yet",
  zone: "Zone: faces outside it are ignored",
};

// As 14:03:22, on the clock of the camera's site.
export function cameraTime(unixSeconds, site) {
  const timeZone = zoneOfSite(site);
  const time = formatInSiteZone(unixSeconds * 1000, { timeZone, timeStyle: "medium" });
  return [time, clockName(timeZone)].filter(Boolean).join(" ");
}

function kindOf(face) {
  if (face.person_id) return face.spoof ? "spoof" : "named";
  return face.unknown ? "unknown" : "undecided";
}

const labelOf = (face) =>
  ({
    named: displayName(face),
    spoof: `A picture of ${displayName(face)}`,
    unknown: LEGEND.unknown,
  })[kindOf(face)];

// The stylesheet has the colours, which the legend shares.
const colourOf = (canvas, kind) => getComputedStyle(canvas).getPropertyValue(`--${kind}`);

function paintZone(context, corners) {
  const { width, height } = context.canvas;
  const zone = new Path2D();
  corners.forEach(([x, y]) => zone.lineTo(x * width, y * height));
  zone.closePath();
  const outside = new Path2D(zone);
  outside.rect(0, 0, width, height);
  Object.assign(context, { fillStyle: "#0008", strokeStyle: colourOf(context.canvas, "zone") });
  context.fill(outside, "evenodd");
  context.stroke(zone);
}

function paint(canvas, image, { zone, faces }) {
  const { width, height } = Object.assign(canvas, { width: image.width, height: image.height });
  const context = canvas.getContext("2d");
  context.drawImage(image, 0, 0);
  context.lineWidth = 2;
  if (zone) paintZone(context, zone);
  for (const face of faces) {
    const [left, top, right, bottom] = face.box.map((share, n) => share * (n % 2 ? height : width));
    context.strokeStyle = colourOf(canvas, kindOf(face));
    context.strokeRect(left, top, right - left, bottom - top);
  }
}

const overlap = (a, b) =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

// Puts each label above its face, or else below it, inside the picture and clear of the others.
// Labels are elements and not paint, so that they wrap, and keep their size on a phone.
function placeLabels(layer, faces) {
  layer.replaceChildren();
  const { clientWidth: layerWidth, clientHeight: layerHeight } = layer;
  const taken = [];
  for (const face of faces.filter(labelOf)) {
    const label = layer.appendChild(h("span", { "data-kind": kindOf(face) }, labelOf(face)));
    const { width, height } = label.getBoundingClientRect();
    const x = Math.max(Math.min(face.box[0] * layerWidth, layerWidth - width), 0);
    const [above, below] = [face.box[1] * layerHeight - height, face.box[3] * layerHeight];
    const places = [
      above,
      below,
      ...taken.flatMap((each) => [each.y - height, each.y + each.height]),
    ]
      .filter((y) => y >= 0 && y + height <= layerHeight)
      .map((y) => ({ x, y, width, height }));
    const place = places.find((each) => !taken.some((other) => overlap(each, other)));
    taken.push(place ?? { x, y: 0, width, height });
    label.style.translate = `${x}px ${taken.at(-1).y}px`;
  }
}

const legendItems = (hasZone) =>
  Object.entries(LEGEND)
    .filter(([kind]) => hasZone || kind !== "zone")
    .map(([kind, text]) => h("li", { "data-kind": kind }, text));

// Returns the element, and a function that shows a frame of a camera at the given site.
export function livePicture() {
  const canvas = h("canvas", { role: "img", "aria-label": "No picture", width: 800, height: 450 });
  const labels = h("div", { class: "labels", "aria-hidden": "true" });
  const mark = h("p", { class: "mark", role: "status" }, "Waiting for the picture…");
  const screen = box("screen", canvas, labels, mark);
  const legend = h("ul", { class: "picture-legend", "aria-label": "Colours" }, legendItems(false));
  let timer;
  let shownSeconds;

  function markStopped(site) {
    screen.classList.add("stopped");
    labels.replaceChildren();
    canvas.ariaLabel = "The last picture";
    // Without its date, yesterday's picture would pass for today's.
    const timeZone = zoneOfSite(site);
    const date = formatInSiteZone(shownSeconds * 1000, { timeZone, dateStyle: "medium" });
    mark.textContent = `Stopped. This picture is from ${cameraTime(shownSeconds, site)}, ${date}.`;
  }

  async function show(frame, site) {
    const image = h("img", { src: `data:image/jpeg;base64,${frame.jpeg}` });
    await image.decode();
    // A worker of an older version sends no time.
    shownSeconds = frame.time_s ?? Date.now() / 1000;
    clearTimeout(timer);
    timer = setTimeout(markStopped, STOPPED_MS, site);
    screen.classList.remove("stopped");
    screen.style.setProperty("--aspect", image.width / image.height);
    mark.textContent = "";
    paint(canvas, image, frame);
    placeLabels(labels, frame.faces);
    setChildren(legend, legendItems(frame.zone));
    const inView = frame.faces.map((face) => labelOf(face) ?? "someone");
    canvas.ariaLabel = `In view: ${inView.join(", ") || "nobody"}`;
  }
  return { element: box("live-picture stack", screen, legend), show };
}
