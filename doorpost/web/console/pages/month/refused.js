// The Refused page: the faces that were taken for pictures, which an operator can accept.
import { getReport, hasRole } from "../../api.js";
import { badge, box, button, card, h, notice, pageHeader, table } from "../../dom.js";
import {
  displayName,
  formatDateAndTime,
  personLink,
  timeOnClock,
  zoneOfSite,
} from "../../format.js";
import { pagedList } from "../../paged-list.js";
import { linkTo } from "../../route.js";
import { openCorrectionDialog, voidPassage } from "./correction-dialogs.js";
import { monthRange, monthStepper } from "./month-controls.js";

const PAGE_SIZE = 25;

export function acceptSpoof(spoof) {
  const text = `Accept it only if ${displayName(spoof)} was really at ${spoof.camera} on ${formatDateAndTime(spoof.time)}. It then counts as their passage.`;
  openCorrectionDialog("Accept this face", h("p", null, text), "Accept", () => ({
    kind: "accept",
    target: spoof.id,
  }));
}

function spoofRow(spoof) {
  const action = spoof.accepted
    ? button("Void", () => voidPassage(spoof, spoof), "small")
    : button("Accept", () => acceptSpoof(spoof), "small");
  return [
    timeOnClock(formatDateAndTime(spoof.time), zoneOfSite(spoof.site)),
    personLink(spoof, "attendance", { month: spoof.time.slice(0, 7) }),
    [spoof.camera, spoof.direction && ` · ${spoof.direction}`],
    spoof.accepted
      ? [badge("Accepted", "good"), " ", h("small", null, `${spoof.by}: ${spoof.reason}`)]
      : badge("Refused", "bad"),
    hasRole("operator") ? action : "",
  ];
}

export const spoofsTable = (spoofs) =>
  table(
    ["When", "Looked like", "Where", "Status", ""],
    spoofs.map(spoofRow),
    "No face was refused in this month.",
  );

export function refusedTodayNotice(spoofs) {
  const count = spoofs.filter((spoof) => !spoof.accepted).length;
  const text =
    count === 1
      ? "1 face was refused as a picture today. "
      : `${count.toLocaleString()} faces were refused as pictures today. `;
  const link = h("a", { href: linkTo("refused") }, "See the refused faces");
  return count > 0 && notice([text, link], "warn");
}

export async function refusedPage(signal) {
  const spoofs = (await getReport("spoofs", monthRange())).toReversed();
  const list = pagedList(
    PAGE_SIZE,
    ({ offset, limit }) => ({
      total: spoofs.length,
      content: spoofsTable(spoofs.slice(offset, offset + limit)),
    }),
    signal,
  );
  await list.draw();
  return [
    pageHeader(
      "Refused",
      "These faces were taken for a photo or a screen. One counts only once it is accepted.",
    ),
    card(null, box("row", monthStepper()), list.results),
  ];
}
