// The shifts, rotas and pay rules, each with its earlier versions. They are edited in Settings.
import { get } from "../../api.js";
import { badge, box, card, definitionList, emptyState, h, pageHeader } from "../../dom.js";
import { formatDate, siteToday } from "../../format.js";
import { monthLink } from "./month-controls.js";
import { RULE_KINDS } from "./rule-words.js";
import { settingsHint } from "../settings/settings-hint.js";

function version(kind, { since, settings, with_defaults }) {
  const from = since ? `From ${formatDate(since, { dateStyle: "long" })}` : "From the start";
  return box(
    "stack",
    h("small", null, from),
    settings ? definitionList(kind.words(with_defaults, settings)) : h("p", null, "Removed"),
  );
}

// Those that hold on any day, the latest first. A newer version replaces all from its own first day.
const inEffect = (newestFirst) =>
  newestFirst.filter((each, n) =>
    newestFirst.slice(0, n).every((newer) => (each.since ?? "") < (newer.since ?? "")),
  );

function ruleCard(kind, versions) {
  const isPlanned = (each) => each.since > siteToday();
  const planned = inEffect(versions).filter(isPlanned).reverse();
  const [current, ...earlier] = inEffect(versions).filter((each) => !isPlanned(each));
  const show = (each) => version(kind, each);
  const name = versions[0].name.split(/\.(.*)/)[1];
  return card(
    name ? `${kind.title}: ${name}` : kind.title,
    current && show(current),
    planned.map((each) => [box("row", badge("Planned", "warn")), show(each)]),
    earlier.length > 0 &&
      h("details", null, h("summary", null, "Earlier versions"), box("stack", earlier.map(show))),
  );
}

export async function rulesPage() {
  const byName = [...Map.groupBy(await get("rules"), (each) => each.name)];
  const cardsOf = (...keys) =>
    keys.flatMap((key) =>
      byName
        .filter(([name]) => name.split(".")[0] === key)
        .map(([, versions]) => ruleCard(RULE_KINDS[key], versions)),
    );
  return [
    pageHeader(
      "Shifts and pay rules",
      ["A shift's or a site's own rules beat the general ones. ", settingsHint("change them")],
      monthLink("payroll", "Back to payroll", { class: "button" }),
    ),
    byName.length
      ? box(
          "columns fill",
          box("stack", cardsOf("pay", "sites")),
          box("stack", cardsOf("shifts", "rotas")),
        )
      : card(null, emptyState("No shift or pay rule is set, so the time inside is paid.")),
  ];
}
