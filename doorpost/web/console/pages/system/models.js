// The Models page: shows the live pack and its calibration, and lets an admin compare another pack,
// swap to it, or roll back.
import { get, hasRole, poll, send } from "../../api.js";
import {
  badge,
  box,
  button,
  card,
  definitionList,
  h,
  notice,
  pageHeader,
  setChildren,
  table,
} from "../../dom.js";
import { capitalise } from "../../format.js";
import { openDialog } from "../../forms.js";
import { calibrationCard } from "./calibration.js";

const REFRESH_S = 1.5;
const ROLE_BADGES = {
  active: ["Live", "good"],
  candidate: ["Swapping in", "warn"],
  previous: ["Previous", "plain"],
};

const isUnfinished = (swap) => ["comparing", "embedding"].includes(swap?.state);

// Names the model that is to be live afterwards, so that sending it twice does no more than once.
const rollBackTo = ({ model }) => send("POST", "models/rollback", { to: model });

async function openComparison({ pack, embedder_licence, detector_licence }, refresh, signal) {
  const result = await send("POST", "models/comparison", { pack });
  if (signal.aborted) return;
  const row = (label, figures) => [
    label,
    `${figures.named} of ${figures.probes}`,
    `${figures.confused} of ${figures.people}`,
  ];
  const content = [
    result.objection &&
      notice(`You cannot swap to this pack here. ${capitalise(result.objection)}.`, "bad"),
    h(
      "p",
      { class: "quiet" },
      result.candidate.people
        ? "Both packs were tried on the photos of your own people, each at its own threshold. " +
            "The better pack names more faces and mixes up fewer people."
        : "Nobody has a photo yet, so the packs could not be tried on your own people.",
    ),
    table(
      ["Pack", "Faces named", "People mixed up"],
      [row("Live", result.active), row(pack, result.candidate)],
    ),
    definitionList({
      "Recogniser licence": embedder_licence,
      "Detector licence": detector_licence,
    }),
    !result.objection &&
      notice("Cameras keep running during the swap, and you can roll back.", "good"),
  ];
  const swap = () => send("POST", "models/swap", { pack }).then(refresh);
  openDialog(`Compare ${pack}`, content, ...(result.objection ? ["Close"] : ["Swap to it", swap]));
}

function confirmRollback(pack, live, refresh) {
  const text =
    `The cameras stop using ${live.pack}, and return to ${pack.pack}. ` +
    "Nobody needs to be enrolled again.";
  openDialog(`Roll back to ${pack.pack}?`, h("p", null, text), "Roll back", () =>
    rollBackTo(pack).then(refresh),
  );
}

function progressText({ state, done, total, interrupted }) {
  if (interrupted) return "The swap was interrupted. Doorpost goes on with it in a moment.";
  if (state === "comparing") return "Checking the new pack…";
  return total ? `${done} of ${total} people prepared for the new pack` : "Preparing people…";
}

function swapStatus({ swap, packs }, live, refresh) {
  const candidate = packs.find((pack) => pack.role === "candidate");
  const ifAdmin = (...buttons) => hasRole("admin") && box("row", buttons);
  const stay = () => rollBackTo(live).then(refresh);
  const cancel = ifAdmin(button(`Cancel the swap, and keep ${live.pack}`, stay));
  if (isUnfinished(swap)) {
    const amount = swap.total > 0 && { value: swap.done, max: swap.total };
    return card(
      `Swapping to ${swap.pack}`,
      !swap.interrupted && h("progress", { "aria-label": "Progress of the swap", ...amount }),
      h("small", null, progressText(swap)),
      cancel,
    );
  }
  if (candidate)
    return card(
      `The swap to ${candidate.pack} is not finished`,
      swap?.detail && notice(swap.detail, "bad"),
      h("small", null, `Doorpost keeps trying. Meanwhile the cameras use ${live.pack}.`),
      cancel,
    );
  if (!swap) return null;
  if (swap.state === "done")
    return swap.pack === live.pack && notice(`${live.pack} is live.`, "good");
  if (swap.cancelled) return notice(`The swap to ${swap.pack} was cancelled.`, "plain");
  // Staying with the live pack clears the notice, but would also end a swap that has begun since.
  const dismiss = async () => {
    const now = await get("models");
    if (JSON.stringify(now.swap) === JSON.stringify(swap)) await rollBackTo(live);
    await refresh();
  };
  const again = () => send("POST", "models/swap", { pack: swap.pack }).then(refresh);
  return card(
    `The swap to ${swap.pack} has stopped`,
    notice(`${swap.detail} The cameras still use ${live.pack}.`, "bad"),
    ifAdmin(
      swap.interrupted && button("Start it again", again, "primary"),
      button("Dismiss", dismiss),
    ),
  );
}

function laggingNotice(workers, live) {
  const count = Object.values(workers).filter((model) => model !== live.model).length;
  const text =
    `Workers still on the old pack: ${count}. They switch by themselves. ` +
    "If this stays for minutes, tell your installer.";
  return count > 0 && notice(text, "warn");
}

const faultText = ({ fault }) => `${capitalise(fault)}. Ask your installer to add the pack again.`;

function liveCard(live, { calibration: curve, workers }) {
  const details = () =>
    definitionList({
      Model: live.model,
      Detector: `${live.detector}, ${live.detector_licence}`,
      Recogniser: `${live.dimensions} dimensions, ${live.embedder_licence}`,
      "Calibrated on": curve && `${curve.source}, ${curve.people.toLocaleString()} people`,
      Workers: String(Object.keys(workers).length),
    });
  return card(`Live: ${live.pack}`, live.fault ? notice(faultText(live), "bad") : details());
}

function packState(pack) {
  if (pack.fault) return box("lines", badge("Damaged", "bad"), h("small", null, faultText(pack)));
  return badge(
    ...(ROLE_BADGES[pack.role] ?? [pack.calibrated ? "Ready" : "Not calibrated", "plain"]),
  );
}

export async function modelsPage(signal) {
  const content = box("stack");
  let latestRequest = 0;
  async function refresh() {
    // A button's refresh may overtake the poll's, whose answer is then the older.
    const request = ++latestRequest;
    const state = await get("models");
    if (request !== latestRequest) return;
    const live = state.packs.find((pack) => pack.role === "active");
    const isSwapping =
      isUnfinished(state.swap) || state.packs.some((pack) => pack.role === "candidate");
    const action = (pack) => {
      if (!hasRole("admin") || isSwapping || pack === live || !pack.calibrated) return "";
      return pack.model === state.way_back
        ? button(`Roll back to ${pack.pack}`, () => confirmRollback(pack, live, refresh), "small")
        : button("Compare", () => openComparison(pack, refresh, signal), "small");
    };
    const rows = state.packs.map((pack) => [
      pack.pack,
      packState(pack),
      pack.dimensions,
      pack.embedder_licence,
      action(pack),
    ]);
    const calibration = state.calibration && calibrationCard(state.calibration, state.thresholds);
    setChildren(
      content,
      swapStatus(state, live, refresh),
      laggingNotice(state.workers, live),
      box("columns", liveCard(live, state), calibration),
      card("Packs", table(["Pack", "State", "Dimensions", "Licence", ""], rows)),
    );
  }
  await poll(refresh, REFRESH_S, signal);
  const subtitle =
    "A pack holds the models that find and recognise faces. Your installer can add others.";
  return [pageHeader("Models", subtitle), content];
}
