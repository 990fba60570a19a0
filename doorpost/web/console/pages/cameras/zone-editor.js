// A polygon drawn over a picture, with a mouse, a finger or the keyboard. Its corners are [x, y], as
// fractions of the picture.
import { box, button, h, svg } from "../../dom.js";

const MAX_CORNERS = 24;
const KEY_STEP = 0.02;
const DRAG_PX = 10;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const MIN_AREA = 0.001;

const tidy = (point) => point.map((value) => Number(Math.min(Math.max(value, 0), 1).toFixed(4)));
const distance = ([x0, y0], [x1, y1]) => Math.hypot(x1 - x0, y1 - y0);
const edgesOf = (corners) => corners.map((each, n) => [each, corners[(n + 1) % corners.length]]);
const rectangle = ([x0, y0], [x1, y1]) => [
  [x0, y0],
  [x1, y0],
  [x1, y1],
  [x0, y1],
];
const areaOf = (corners) =>
  Math.abs(edgesOf(corners).reduce((sum, [[x0, y0], [x1, y1]]) => sum + x0 * y1 - x1 * y0, 0)) / 2;

// The place in the list where a new corner lengthens the outline least.
function placeFor(corners, point) {
  if (corners.length < 3) return corners.length;
  const detours = edgesOf(corners).map(
    ([from, to]) => distance(from, point) + distance(point, to) - distance(from, to),
  );
  return detours.indexOf(Math.min(...detours)) + 1;
}

export class ZoneEditor {
  #corners;
  #selected = -1;
  #outside = svg("path", { class: "outside" });
  #outline = svg("polygon");
  #handles = box("contents");
  #removeButton = button("Remove the corner", () => this.#remove(this.#selected), "small");
  #clearButton = button("Clear the zone", () => this.#clear(), "small");
  #addButton = button("", () => this.#addByButton(), "small");

  // It lies over the picture, in a parent of the picture's size.
  overlay = h(
    "div",
    { class: "zone", onpointerdown: (event) => this.#press(event) },
    svg(
      "svg",
      { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" },
      this.#outside,
      this.#outline,
    ),
    this.#handles,
  );
  buttons = [this.#addButton, this.#removeButton, this.#clearButton];
  hint = h("small");

  constructor(corners) {
    this.#set(corners ?? []);
  }

  // Undefined stands for the whole picture. Throws if the zone is unfinished.
  value() {
    if (!this.#corners.length) return undefined;
    if (areaOf(this.#corners) >= MIN_AREA) return this.#corners;
    throw new Error("The zone encloses nothing. Give it three corners or more, or clear it.");
  }

  // Keeps the zone on the same things while the picture turns a quarter clockwise.
  turn() {
    this.#set(this.#corners.map(([x, y]) => tidy([1 - y, x])));
  }

  #set(corners, selected = this.#selected) {
    [this.#corners, this.#selected] = [corners, selected];
    const points = corners.join(" ");
    this.#outline.setAttribute("points", points);
    this.#outside.setAttribute("d", corners.length > 2 ? `M0,0H1V1H0Z M${points}Z` : "");
    // Handles are kept, so that the one in use keeps the focus.
    const handles = this.#handles.children;
    while (handles.length > corners.length) this.#handles.lastChild.remove();
    while (handles.length < corners.length) this.#handles.append(this.#handle(handles.length));
    corners.forEach(([x, y], n) => {
      const [left, top] = [x, y].map((value) => Math.round(value * 100));
      Object.assign(handles[n].style, { left: `${x * 100}%`, top: `${y * 100}%` });
      handles[n].ariaLabel = `Corner ${n + 1}, ${left}% from the left and ${top}% from the top`;
      handles[n].classList.toggle("selected", n === selected);
    });
    this.#addButton.textContent = corners.length ? "Add a corner" : "Add a zone";
    this.#addButton.disabled = corners.length >= MAX_CORNERS;
    this.#removeButton.hidden = this.#clearButton.hidden = !corners.length;
    this.#removeButton.disabled = !corners[selected];
    this.hint.textContent = corners.length
      ? "Only faces inside the zone count. Drag a corner, or move it with the arrow keys. " +
        "Press on the picture to add one."
      : "Faces count anywhere in the picture. To leave out a pavement or a desk, drag a frame " +
        "around the part that counts.";
  }

  #handle(n) {
    const onkeydown = (event) => {
      const step = ARROWS[event.key];
      if (step) this.#move(n, tidy(this.#corners[n].map((at, i) => at + step[i] * KEY_STEP)));
      else if (["Delete", "Backspace"].includes(event.key)) this.#remove(n);
      else return;
      event.preventDefault();
    };
    const onfocus = () => this.#set(this.#corners, n);
    return h("button", { type: "button", class: "corner", onkeydown, onfocus });
  }

  #move(n, point) {
    this.#set(this.#corners.with(n, point), n);
  }

  #insert(n, point) {
    this.#set(this.#corners.toSpliced(n, 0, point), n);
  }

  #remove(n) {
    this.#set(this.#corners.toSpliced(n, 1), Math.max(n - 1, 0));
    this.#focus();
  }

  #clear() {
    this.#set([], -1);
    this.#focus();
  }

  #focus() {
    (this.#handles.children[this.#selected] ?? this.#addButton).focus({ preventScroll: true });
  }

  // Starts with a rectangle, and then halves the longest edge.
  #addByButton() {
    const edges = edgesOf(this.#corners);
    if (edges.length < 3) this.#set(rectangle([0.2, 0.1], [0.8, 0.9]), 0);
    else {
      const lengths = edges.map((edge) => distance(...edge));
      const n = lengths.indexOf(Math.max(...lengths));
      const [from, to] = edges[n];
      this.#insert(n + 1, tidy(from.map((at, i) => (at + to[i]) / 2)));
    }
    this.#focus();
  }

  #pointOf({ clientX, clientY }) {
    const { left, top, width, height } = this.overlay.getBoundingClientRect();
    return tidy([(clientX - left) / width, (clientY - top) / height]);
  }

  // A press takes a corner, or makes one. A drag moves it, or frames the first zone.
  #press(press) {
    if (press.button || !press.isPrimary) return;
    const start = this.#pointOf(press);
    const isFirst = !this.#corners.length;
    let n = [...this.#handles.children].indexOf(press.target);
    if (n < 0 && this.#corners.length >= MAX_CORNERS) return;
    if (n < 0) this.#insert((n = placeFor(this.#corners, start)), start);
    else this.#set(this.#corners, n);

    let isDragging = false;
    const drag = (event) => {
      isDragging ||= distance([press.x, press.y], [event.x, event.y]) > (isFirst ? DRAG_PX : 2);
      if (!isDragging) return;
      if (isFirst) this.#set(rectangle(start, this.#pointOf(event)), 2);
      else this.#move(n, this.#pointOf(event));
    };
    const release = () => {
      this.overlay.removeEventListener("pointermove", drag);
      this.#focus();
    };
    this.overlay.setPointerCapture(press.pointerId);
    this.overlay.addEventListener("pointermove", drag);
    this.overlay.addEventListener("lostpointercapture", release, { once: true });
  }
}
