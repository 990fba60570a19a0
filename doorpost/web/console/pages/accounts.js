// Users, API keys and the audit log.
import { get, send, session } from "../api.js";
import { badge, box, button, card, fill, h, heading, table } from "../dom.js";
import { ask, choice, field } from "../forms.js";
import { linkTo, reload } from "../route.js";
import { onSiteClock, sentence } from "../format.js";

const PAGE = 25;
const ROLES = {
  viewer: "Viewer: reads",
  operator: "Operator: also enrols, corrects and watches",
  admin: "Admin: everything",
};

function reveal(kind, secret) {
  const value =
    kind === "key" ? secret : `${location.origin}${location.pathname}${linkTo("welcome", secret)}`;
  const label = kind === "key" ? "The key" : "Their link, which works once within a day";
  ask(
    "Copy it now",
    [
      field(label, "secret", { value, readonly: true, onfocus: (event) => event.target.select() }),
      h("small", null, "It cannot be shown again."),
    ],
    "Done",
  );
}

function add(kind) {
  ask(
    `Add a ${kind}`,
    [field("Name", "name", { required: true }), choice("Role", "role", ROLES)],
    "Add",
    async (values) => {
      const { secret } = await send("POST", "accounts", { ...values, kind });
      reveal(kind, secret);
      reload();
    },
  );
}

function accountRow({ name, kind, role }) {
  const path = `accounts/${encodeURIComponent(name)}`;
  const invite = async () => reveal(kind, (await send("POST", `${path}/invitation`)).secret);
  const remove = () =>
    ask(`Remove ${name}?`, h("p", null, "It stops working at once."), "Remove", () =>
      send("DELETE", path).then(reload),
    );
  const actions = box(
    "row end",
    kind === "user" && button("New password", invite, "small"),
    name !== session.me.name && button("Remove", remove, "small danger"),
  );
  return [name, kind, badge(role, "plain"), actions];
}

export async function accounts() {
  const log = box("stack");
  const entries = [];
  async function more() {
    const page = await get("audit", { limit: PAGE, before_ms: entries.at(-1)?.time_ms });
    entries.push(...page);
    const rows = entries.map((each) => [
      onSiteClock(each.time_ms, { dateStyle: "medium", timeStyle: "short" }),
      each.actor,
      sentence(each.action),
      [each.about, each.detail].filter(Boolean).join(": ") || null,
    ]);
    fill(
      log,
      table(["Time", "Who", "What", "Details"], rows, "Nothing has happened yet."),
      page.length === PAGE && box("row end", button("Older", more, "small")),
    );
  }
  const [all] = await Promise.all([get("accounts"), more()]);
  return [
    heading(
      "Access",
      "Who may use the console and the API.",
      button("Add a key", () => add("key")),
      button("Add a user", () => add("user"), "primary"),
    ),
    card("Users and keys", table(["Name", "Kind", "Role", ""], all.map(accountRow))),
    card("Audit log", log),
  ];
}
