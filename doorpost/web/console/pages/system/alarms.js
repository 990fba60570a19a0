// The Alarms page: all that is wrong now, each with its cure.
import { get, hasRole, isLimited, poll, session } from "../../api.js";
import { box, card, emptyState, h, notice, pageHeader, setChildren } from "../../dom.js";
import { countOf } from "../../format.js";
import { linkTo } from "../../route.js";

const LINKS = {
  cameras: { label: "Open Cameras" },
  people: { label: "Open People" },
  models: { label: "Open Models" },
  settings: { label: "Open Settings", role: "admin" },
};
const WITHOUT_DATABASE =
  "Until the database is back, Doorpost cannot check who is signed in, so it shows no other " +
  "alarm here. Cameras go on, and their events wait. To see all alarms, run `doorpost status`.";

// The answer needs only the database, so a 503 is itself the alarm.
async function loadAlarms() {
  try {
    return (await get("alarms")).alarms;
  } catch (error) {
    if (error.status !== 503) throw error;
    const [problem, ...rest] = error.message.split(/(?<=\.) /);
    // Only the message about a damaged database has a cure, which is a command.
    const cure = error.message.includes("`") ? rest.join(" ") : "Check that it runs.";
    return [{ problem, cure: `${cure} ${WITHOUT_DATABASE}` }];
  }
}

export const countAlarms = async () => (await loadAlarms()).length;

// Sets what stands between backticks as code.
export const withCode = (text) =>
  text.split(/`([^`]*)`/).map((part, index) => (index % 2 ? h("code", null, part) : part));

function alarmCard({ problem, cure, page }) {
  const [key, tab] = page?.split("/") ?? [];
  const link = LINKS[key];
  return h(
    "section",
    { class: "card alarm" },
    h("h2", null, withCode(problem)),
    h("p", null, withCode(cure)),
    cure.includes("`") &&
      h("small", null, "A command is for whoever looks after the computer that runs Doorpost."),
    link &&
      hasRole(link.role ?? "viewer") &&
      box("row", h("a", { class: "button", href: linkTo(key, tab) }, link.label)),
  );
}

// For other pages, which leave the cures to this one.
export const alarmsNotice = (alarms) =>
  alarms.length > 0 &&
  notice(
    [
      withCode(alarms[0].problem),
      " ",
      h(
        "a",
        { href: linkTo("alarms") },
        alarms.length > 1 ? `See all ${countOf(alarms.length, "alarm")}` : "See what to do",
      ),
    ],
    "bad",
  );

export async function alarmsPage(signal) {
  const content = box("stack");
  const nothing = () =>
    isLimited(session.me) ? "No alarm concerns your cameras." : "Nothing needs attention.";
  async function refresh() {
    const alarms = await loadAlarms();
    setChildren(content, alarms.length ? alarms.map(alarmCard) : card(null, emptyState(nothing())));
  }
  await poll(refresh, 3, signal);
  return [pageHeader("Alarms", "An alarm goes away by itself once its cause is gone."), content];
}
