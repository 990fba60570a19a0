// The Muster page: everyone who may be inside, to tick off at a fire alarm.
import { getReport, poll, session } from "../../api.js";
import { box, button, card, emptyState, h, notice, pageHeader, setChildren } from "../../dom.js";
import { countOf, displayName, formatInSiteZone, timeOnClock } from "../../format.js";
import { openDialog } from "../../forms.js";
import { rowsFound } from "../../search.js";
import { tickBox } from "../../tick-box.js";
import { countTicks, musterCards, musterTotals } from "./muster-list.js";
import { loadTicks, saveTicks } from "./muster-ticks.js";

const REFRESH_S = 10;
const OLD_AFTER_S = 45;
// It outlasts the page, so that someone who looks away during an outage still has a list.
let lastList = null;

// A request that hangs raises no error, so the age alone can bring up the warning.
function ageWarning(error) {
  const ageS = Math.round((Date.now() - lastList.time) / 1000);
  const age = ageS < 60 ? "under a minute" : countOf(Math.floor(ageS / 60), "minute");
  const text = `This list is ${age} old, and may lack people. ${error?.message ?? "Doorpost has not answered since."}`;
  return (error || ageS > OLD_AFTER_S) && notice(text, "bad");
}

export async function musterPage(signal) {
  const ticked = loadTicks();
  const madeAt = h("span");
  const warning = h("div", { class: "stack", role: "alert" });
  const totals = card(null);
  const content = box("stack");
  let drawnRows;
  let failure = null;
  if (lastList?.user !== session.me.name) lastList = null;

  function drawCounts() {
    setChildren(totals, musterTotals(lastList.rows, ticked));
    countTicks(content);
  }
  function onTick() {
    saveTicks(ticked);
    drawCounts();
  }
  const tick = (row) =>
    tickBox(ticked, row.person_id, `${displayName(row)} (${row.person_id})`, onTick);

  function drawList() {
    const rows = rowsFound(lastList.rows, search.value, [
      "person_id",
      "name",
      "department",
      "site",
    ]);
    if (drawnRows !== JSON.stringify(rows))
      setChildren(
        content,
        rows.length || !search.value
          ? musterCards(rows, tick)
          : emptyState("Nobody on the list matches."),
      );
    drawnRows = JSON.stringify(rows);
    drawCounts();
  }
  const label = "Search by name, department or site";
  const search = h("input", {
    type: "search",
    class: "grow",
    placeholder: label,
    "aria-label": label,
    oninput: drawList,
  });
  const onchange = ({ target }) => content.classList.toggle("unticked", target.checked);
  const hideTicked = h(
    "label",
    { class: "checkbox" },
    h("input", { type: "checkbox", onchange }),
    "Hide those who are ticked",
  );

  function draw() {
    const { time } = lastList;
    const when = formatInSiteZone(time, { dateStyle: "medium", timeStyle: "medium" });
    setChildren(
      madeAt,
      "Everyone who may be inside, as of ",
      timeOnClock(when, session.me.timezone),
    );
    drawList();
  }
  const drawWarning = () => setChildren(warning, ageWarning(failure));

  async function refresh() {
    try {
      const rows = await getReport("muster");
      lastList = { rows, time: Date.now(), user: session.me.name };
      failure = null;
    } catch (error) {
      if (!lastList || signal.aborted) throw error;
      failure = error;
    }
    draw();
    drawWarning();
  }
  await poll(refresh, REFRESH_S, signal);
  const timer = setInterval(() => (signal.aborted ? clearInterval(timer) : drawWarning()), 1000);

  const clearTicks = () =>
    openDialog("Clear all ticks?", [], "Clear the ticks", () => {
      ticked.clear();
      drawnRows = null;
      drawList();
      onTick();
    });
  return [
    pageHeader(
      "Muster",
      madeAt,
      button("Clear the ticks", clearTicks),
      button("Print", () => print(), "primary"),
    ),
    warning,
    totals,
    box("row screen-only", search, hideTicked),
    content,
    h("small", null, "Visitors are not on this list. Your ticks stay on this device."),
  ];
}
