// Tries a camera's address and login, and follows its picture until the trial ends.
import { apiUrl, request } from "../../api.js";
import { capitalise } from "../../format.js";

// Doorpost sends a sign of life every 5 s.
const SILENCE_MS = 12_000;
const LOST = "The connection to Doorpost was lost.";

export const faultText = ({ reason, cure }) => `${capitalise(reason)}. ${cure}`;

// EventSource cannot POST, and a password must not stand in a URL.
async function* serverEvents(response, onSignOfLife) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    onSignOfLife();
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}

export class Trial {
  // The newest picture and figures.
  sight = null;
  isOver = false;
  // Why it is over, unless only its time was up.
  fault = null;
  onChange = () => {};
  #controller = new AbortController();

  // `saved` is the camera's name and value, unless it is new. Its stored password may be used.
  // If `connection` has a substream, that is tried in place of the main stream.
  constructor(connection, saved) {
    const { site, aspect } = saved?.value ?? {};
    const substream = Boolean(connection.substream);
    this.#follow({ name: saved?.name, value: { ...connection, site, aspect }, substream });
  }

  get hasPassed() {
    return Boolean(this.sight) && !this.fault;
  }

  stop() {
    this.onChange = () => {};
    this.#controller.abort();
  }

  // Waits for the first picture. Throws if there is none, or if `signal` aborts before it.
  firstSight(signal) {
    return new Promise((resolve, reject) => {
      const giveUp = () => this.#controller.abort();
      signal.addEventListener("abort", giveUp);
      this.onChange = () => {
        signal.removeEventListener("abort", giveUp);
        if (this.hasPassed) resolve();
        else reject(new Error(this.fault));
      };
    });
  }

  async #follow(body) {
    let timer;
    const expectNews = () => {
      clearTimeout(timer);
      timer = setTimeout(() => this.#controller.abort(), SILENCE_MS);
    };
    let fault = LOST;
    try {
      expectNews();
      const response = await request(apiUrl("camera-trials"), {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify(body),
        signal: this.#controller.signal,
      });
      for await (const news of serverEvents(response, expectNews)) {
        if (news.sight) {
          this.sight = news.sight;
          this.onChange();
        } else fault = news.fault && faultText(news.fault);
      }
    } catch (error) {
      if (error.status) fault = error.message;
    }
    clearTimeout(timer);
    Object.assign(this, { fault, isOver: true });
    this.onChange();
  }
}
