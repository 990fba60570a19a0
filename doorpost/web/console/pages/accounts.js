// The Access page: users, API keys and the audit log.
import { get, send, session } from "../api.js";
import { badge, box, button, card, h, pageHeader, setChildren, table } from "../dom.js";
import { capitalise, formatInSiteZone } from "../format.js";
import { inputField, openDialog, selectField } from "../forms.js";
import { linkTo, redrawPage } from "../route.js";

const PAGE_SIZE = 25;
const ROLES = {
  viewer: "Viewer: can view and export reports",
  operator: "Operator: can also enrol, correct and watch cameras",
  admin: "Admin: can do everything",
};

function showSecret(kind, secret) {
  const value =
    kind === "key" ? secret : `${location.origin}${location.pathname}${linkTo("welcome", secret)}`;
  const label =
    kind === "key"
      ? "API key"
      : "Send them this link to choose a password. It works once, within a day.";
  openDialog(
    "Copy it now",
    [
      inputField(label, "secret", {
        value,
        readonly: true,
        onfocus: (event) => event.target.select(),
      }),
      h("small", null, "Doorpost cannot show it again after you close this."),
    ],
    "Done",
  );
}

function addAccount(kind) {
  openDialog(
    `Add a ${kind}`,
    [inputField("Name", "name", { required: true }), selectField("Role", "role", ROLES)],
    "Add",
    async (values) => {
      const { secret } = await send("POST", "accounts", { ...values, kind });
      showSecret(kind, secret);
      redrawPage();
    },
  );
}

function accountRow({ name, kind, role }) {
  const path = `accounts/${encodeURIComponent(name)}`;
  const invite = async () => showSecret(kind, (await send("POST", `${path}/invitation`)).secret);
  const remove = () =>
    openDialog(
      `Remove ${name}?`,
      h("p", null, `This ${kind} loses access to Doorpost at once.`),
      "Remove",
      () => send("DELETE", path).then(redrawPage),
    );
  const actions = box(
    "row end",
    kind === "user" && button("New password", invite, "small"),
    name !== session.me.name && button("Remove", remove, "small danger"),
  );
  return [name, kind, badge(role, "plain"), actions];
}

export async function accountsPage() {
  const auditLog = box("stack");
  const entries = [];
  async function loadOlderEntries() {
    const page = await get("audit", { limit: PAGE_SIZE, before_ms: entries.at(-1)?.time_ms });
    entries.push(...page);
    const rows = entries.map((each) => [
      formatInSiteZone(each.time_ms, { dateStyle: "medium", timeStyle: "short" }),
      each.actor,
      capitalise(each.action),
      [each.about, each.detail].filter(Boolean).join(": ") || null,
    ]);
    setChildren(
      auditLog,
      table(["Time", "Who", "What", "Details"], rows, "Nothing has happened yet."),
      page.length === PAGE_SIZE && box("row end", button("Show older", loadOlderEntries, "small")),
    );
  }
  const [accounts] = await Promise.all([get("accounts"), loadOlderEntries()]);
  return [
    pageHeader(
      "Access",
      "Users sign in to this console. Other programs use a key.",
      button("Add a key", () => addAccount("key")),
      button("Add a user", () => addAccount("user"), "primary"),
    ),
    card("Users and keys", table(["Name", "Kind", "Role", ""], accounts.map(accountRow))),
    card("Audit log", auditLog),
  ];
}
