// The live picture of a camera on trial, with its figures, its rotation and its zone.
import { box, button, definitionList, h, notice, setChildren } from "../../dom.js";
import { ZoneEditor } from "./zone-editor.js";

const CODECS = { h264: "H.264", hevc: "H.265" };
const NO_PREVIEW = "Live pictures are switched off at this site, so the zone cannot be drawn.";

function figures(sight, [width, height]) {
  const ifMeasured = (text) => (sight.is_measured ? text : "Measuring…");
  const bound = sight.has_two_keyframes ? "" : " or more";
  const interval = `Every ${sight.keyframe_interval_s} s${bound}`;
  const list = definitionList({
    Codec: CODECS[sight.codec] ?? sight.codec.toUpperCase(),
    Size: `${width} × ${height}`,
    Rate: ifMeasured(`${Math.round(sight.fps)} frames a second`),
    Keyframes: ifMeasured(sight.keyframe_interval_s < 0.3 ? "Several a second" : interval),
  });
  // They come after some seconds, so above the picture they would move it under the pointer.
  return [sight.warnings.map((text) => notice(text, "warn")), list];
}

export class CameraPicture {
  trial;
  // Degrees clockwise. Undefined follows the stream.
  rotation;
  zone;
  #image = null;
  #onRetry;
  #canvas = h("canvas", { role: "img", "aria-label": "The camera's picture" });
  #status = h("div", { class: "stack", role: "status" });
  #figures = box("stack");
  #frame;
  #tools;

  constructor({ rotation, zone }, onRetry) {
    [this.rotation, this.zone, this.#onRetry] = [rotation, new ZoneEditor(zone), onRetry];
    const rotate = button("Rotate", () => this.#rotate(), "small");
    // A second click is meant: it turns the picture upside down.
    rotate.addEventListener("click", (event) => event.detail > 1 && this.#rotate());
    this.#frame = box("camera-picture", this.#canvas, this.zone.overlay);
    this.#tools = box("stack", this.#frame, box("row", rotate, this.zone.buttons), this.zone.hint);
    this.element = box("stack", this.#status, this.#tools, this.#figures);
  }

  follow(trial) {
    this.trial?.stop();
    [this.trial, this.#image] = [trial, null];
    trial.onChange = () => this.#update();
    this.#update();
  }

  get #degrees() {
    return this.rotation ?? this.trial.sight?.flagged_rotation ?? 0;
  }

  #upright([width, height]) {
    return this.#degrees % 180 ? [height, width] : [width, height];
  }

  #rotate() {
    this.rotation = (this.#degrees + 90) % 360;
    this.zone.turn();
    this.#show();
  }

  async #update() {
    const { sight } = this.trial;
    if (sight?.jpeg && !this.trial.isOver) {
      const image = h("img", { src: `data:image/jpeg;base64,${sight.jpeg}` });
      const { trial } = this;
      await image.decode().catch(() => null);
      if (trial === this.trial && image.width) this.#image = image;
    }
    this.#show();
  }

  #show() {
    const { sight, isOver } = this.trial;
    this.#tools.hidden = !this.#image;
    this.#frame.classList.toggle("stopped", isOver);
    if (this.#image) this.#paint();
    setChildren(this.#status, this.#notices());
    setChildren(this.#figures, sight && !isOver && figures(sight, this.#upright(sight.size_wh)));
  }

  #notices() {
    const { sight, isOver, fault } = this.trial;
    if (isOver) {
      const state = this.#image ? "The picture has stopped. " : "There is no picture. ";
      return [
        notice(
          [h("strong", null, state), fault ?? "It runs for five minutes."],
          fault ? "bad" : "warn",
        ),
        box("row", button("Connect again", this.#onRetry)),
      ];
    }
    if (!sight) return notice("Connecting to the camera…", "plain");
    return !sight.jpeg && notice(NO_PREVIEW, "plain");
  }

  #paint() {
    const image = this.#image;
    const [width, height] = this.#upright([image.width, image.height]);
    Object.assign(this.#canvas, { width, height });
    this.#frame.style.setProperty("--aspect", width / height);
    const context = this.#canvas.getContext("2d");
    context.translate(width / 2, height / 2);
    context.rotate((this.#degrees * Math.PI) / 180);
    context.drawImage(image, -image.width / 2, -image.height / 2);
  }
}
