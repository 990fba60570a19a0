// The field for a camera's substream. It gives out only an address that has shown a picture.
import { box, button, h, hint } from "../../dom.js";
import { inputField } from "../../forms.js";
import { VERBATIM } from "./camera-address.js";
import { Trial } from "./camera-trial.js";

const PURPOSE =
  "The same camera's small second stream. Watching that for movement can save processor time. " +
  "It must show the same view.";
const NOT_FOUND = "Doorpost found no substream. The camera's manual may give its address.";

export class SubstreamField {
  #input;
  #news = box("row");
  #attempt = new AbortController();
  #passed;
  #open;
  #suggestion;

  // `connection` returns the camera's address and login as they are now, and `suggestion` where
  // its substream may be.
  constructor(saved, connection, suggestion) {
    this.#passed = saved?.value.substream;
    this.#suggestion = suggestion;
    this.#open = (substream) => new Trial({ ...connection(), substream }, saved);
    const field = inputField("Substream (optional)", "substream", {
      ...VERBATIM,
      inputmode: "url",
      value: this.#passed,
      oninput: () => this.stop(),
    });
    this.#input = field.control;
    this.#news.role = "status";
    const find = button("Find or try the substream", () => this.#look(NOT_FOUND), "small");
    this.element = box("stack", field, hint(PURPOSE), box("row", find), this.#news);
  }

  // For a new main address, which the old substream may not match.
  startOver() {
    this.#input.value = "";
    this.#passed = undefined;
    this.#look("");
  }

  stop() {
    this.#attempt.abort();
    this.#attempt = new AbortController();
    this.#news.replaceChildren();
  }

  // Throws if a new address sends no picture.
  async value() {
    const typed = this.#input.value.trim();
    if (!typed || typed !== this.#passed) this.stop();
    if (typed && typed !== this.#passed) await this.#try(typed);
    return typed || undefined;
  }

  // Tries what is typed, or else the suggestion, which is filled in only if it works.
  async #look(ifNone) {
    this.stop();
    const { signal } = this.#attempt;
    const typed = this.#input.value.trim();
    const url = typed || this.#suggestion();
    try {
      if (!url) return this.#say(ifNone);
      await this.#try(url);
      this.#input.value = url;
    } catch (error) {
      if (!signal.aborted) this.#say(typed ? error.message : ifNone);
    }
  }

  async #try(url) {
    const { signal } = this.#attempt;
    const trial = this.#open(url);
    this.#say("Trying the substream…");
    try {
      await trial.firstSight(signal);
      signal.throwIfAborted();
    } catch (error) {
      if (!signal.aborted) this.#say("");
      throw new Error(`The substream cannot be used. ${error.message} You can leave it empty.`, {
        cause: error,
      });
    } finally {
      trial.stop();
    }
    const { jpeg, size_wh } = trial.sight;
    const src = `data:image/jpeg;base64,${jpeg}`;
    this.#passed = url;
    this.#say(
      `The substream works, at ${size_wh.join(" × ")}.`,
      jpeg && h("img", { src, alt: "The substream's picture", width: 128 }),
    );
  }

  #say(text, picture) {
    this.#news.replaceChildren(...[picture, text && h("small", null, text)].filter(Boolean));
  }
}
