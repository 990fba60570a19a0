// The Settings page. Operators get only the tabs that concern pay.
import { get, hasRole, poll } from "../../api.js";
import { box, button, card, h, pageHeader, setChildren, table } from "../../dom.js";
import { formatInSiteZone } from "../../format.js";
import { linkTo } from "../../route.js";
import { loadSettings } from "../../settings-api.js";
import { backupsCard } from "./backups.js";
import { kindSection, singleCards } from "./setting-cards.js";

const POLL_S = 5;
const CHANGES_AT_ONCE = 50;

// A tab whose content follows the settings, also when someone else changes them.
const following = (draw) => async (signal) => {
  const content = box("stack loose");
  const refresh = async () => {
    const listing = await loadSettings();
    setChildren(content, draw(listing, refresh));
  };
  await poll(refresh, POLL_S, signal);
  return content;
};
const singles = (...keys) => following((listing, refresh) => singleCards(listing, keys, refresh));
const sections = (...keys) =>
  following((listing, refresh) => keys.map((key) => kindSection(listing, key, refresh)));

async function historyTab(signal) {
  const content = card(null);
  let pages = 1;
  async function refresh() {
    const changes = [];
    for (let page = 0; page < pages && changes.length === page * CHANGES_AT_ONCE; page++) {
      const query = { limit: CHANGES_AT_ONCE, before: changes.at(-1)?.version };
      changes.push(...(await get("setting-changes", query)));
    }
    const rows = changes.map((each) => [
      h("time", null, formatInSiteZone(each.made_ms, { dateStyle: "medium", timeStyle: "short" })),
      each.author,
      each.description,
    ]);
    const showMore = () => {
      pages += 1;
      return refresh();
    };
    setChildren(
      content,
      table(["When", "Who", "What"], rows, "Nobody has changed a setting here yet.", "wide"),
      changes.length === pages * CHANGES_AT_ONCE && button("Show earlier changes", showMore),
    );
  }
  await poll(refresh, POLL_S, signal);
  return content;
}

const TABS = {
  general: { title: "General", show: singles("timezone", "require_consent", "preview") },
  sites: { title: "Sites", show: sections("sites") },
  scenes: { title: "Scenes", show: sections("scenes") },
  shifts: { title: "Shifts", show: sections("shifts", "rotas", "leave_types"), role: "operator" },
  pay: { title: "Pay", show: singles("pay"), role: "operator" },
  backups: { title: "Backups", show: backupsCard },
  history: { title: "History", show: historyTab, role: "operator" },
};

export async function settingsPage(signal, wanted) {
  const tabs = Object.entries(TABS).filter(([, each]) => hasRole(each.role ?? "admin"));
  if (!tabs.length) throw new Error("Only an operator or an admin may see the settings.");
  const [current, tab] = tabs.find(([key]) => key === wanted) ?? tabs[0];
  const links = tabs.map(([key, { title }]) =>
    h("a", { href: linkTo("settings", key), "aria-current": key === current && "true" }, title),
  );
  const link = (key, text) => h("a", { class: "button", href: linkTo(key) }, text);
  return [
    pageHeader(
      "Settings",
      "A change reaches every camera within a few seconds.",
      hasRole("admin") && [link("cameras", "Set up cameras"), link("setup", "First steps")],
    ),
    h("div", { class: "tabs", role: "group", "aria-label": "Kinds of setting" }, links),
    await tab.show(signal),
  ];
}
