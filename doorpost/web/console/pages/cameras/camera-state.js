// A camera's state in words: its badge, and what is going on or what to do.
import { badge, h, notice } from "../../dom.js";
import { capitalise } from "../../format.js";

const STATES = {
  up: { label: "Up", tone: "good" },
  overloaded: {
    label: "Overloaded",
    tone: "warn",
    text:
      "Doorpost cannot keep up with this camera and may miss people. " +
      "Lower the camera's frame rate, or give Doorpost more cores or another server.",
  },
  down: { label: "Down", tone: "bad" },
  connecting: {
    label: "Connecting",
    tone: "plain",
    text: "Doorpost is waiting for this camera's first picture.",
  },
  starting: {
    label: "Starting",
    tone: "plain",
    text: "Doorpost is getting ready to watch this camera.",
  },
  unclaimed: {
    label: "Not watched yet",
    tone: "warn",
    text:
      "A camera that was just saved starts within a few seconds. If this lasts, ask whoever " +
      "runs Doorpost to check that a server which watches cameras has this one in its settings.",
  },
  no_worker: {
    label: "Not watched",
    tone: "bad",
    text:
      "The part of Doorpost that watches cameras is not running, or is still starting. " +
      "If this lasts, ask whoever runs Doorpost to start a worker.",
  },
  faulty: { label: "Cannot be used", tone: "bad" },
};

export const PICTURES_OFF = "Live pictures are switched off at this site.";

export const stateBadge = ({ state }) => badge(STATES[state].label, STATES[state].tone);

export const adviceNotice = (problem, cure, tone) =>
  notice([h("strong", null, `${problem}. `), cure], tone);

// Nothing for a camera that is simply up.
export function stateNotice({ state, status, fault }) {
  const { text, tone } = STATES[state];
  if (state === "faulty") return adviceNotice("Its settings need a change", fault, tone);
  if (state === "down") return adviceNotice(capitalise(status.reason), status.cure, tone);
  return text && notice(text, tone);
}
