// The Access page: users, API keys and the audit log.
import { get, send, session } from "../../api.js";
import { badge, box, button, card, h, pageHeader, table } from "../../dom.js";
import { checkboxGroup, inputField, openDialog, selectField } from "../../forms.js";
import { linkTo, redrawPage } from "../../route.js";
import { auditLogCard } from "./audit-log.js";

const ROLES = {
  viewer: "Viewer: can view and export reports",
  operator: "Operator: can also enrol, correct and watch cameras",
  admin: "Admin: can do everything",
};
const KEY_ROLES = { ...ROLES, punch: "Punch: can only record badge or kiosk punches" };

export const describeLimit = ({ departments, sites }) =>
  [departments.join(", "), sites.length > 0 && `at ${sites.join(", ")}`].filter(Boolean).join(" ");

// Offers the account's own departments too, since one of them may have no people just now.
async function limitFields({ departments = [], sites = [] } = {}) {
  const [people, choices] = await Promise.all([get("people", { limit: 1 }), get("choices")]);
  const own = new Set(departments.map((name) => name.toLowerCase()));
  const others = people.departments.filter((name) => !own.has(name.toLowerCase()));
  const allDepartments = [...departments, ...others];
  return [
    allDepartments.length > 0 &&
      checkboxGroup("Only these departments", "departments", allDepartments, departments),
    checkboxGroup("Only these sites", "sites", [...new Set([...choices.sites, ...sites])], sites),
    h("small", null, "With nothing ticked, the account is not limited. An admin never is."),
  ];
}

const limitIn = (data) => ({
  departments: data.getAll("departments"),
  sites: data.getAll("sites"),
});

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

async function addAccount(kind) {
  openDialog(
    `Add a ${kind}`,
    [
      inputField("Name", "name", { required: true }),
      selectField("Role", "role", kind === "key" ? KEY_ROLES : ROLES),
      await limitFields(),
    ],
    "Add",
    async (values, data) => {
      const { secret } = await send("POST", "accounts", { ...values, ...limitIn(data), kind });
      showSecret(kind, secret);
      redrawPage();
    },
  );
}

function accountRow(account) {
  const { name, kind, role } = account;
  const path = `accounts/${encodeURIComponent(name)}`;
  const invite = async () => showSecret(kind, (await send("POST", `${path}/invitation`)).secret);
  const limit = async () =>
    openDialog(`Limit ${name}`, await limitFields(account), "Save", (_, data) =>
      send("PUT", `${path}/limit`, limitIn(data)).then(redrawPage),
    );
  const remove = () =>
    openDialog(
      `Remove ${name}?`,
      h("p", null, `This ${kind} loses access to Doorpost at once.`),
      "Remove",
      () => send("DELETE", path).then(redrawPage),
    );
  const actions = box(
    "row end",
    role !== "admin" && button("Limit", limit, "small"),
    kind === "user" && button("New password", invite, "small"),
    name !== session.me.name && button("Remove", remove, "small danger"),
  );
  return [name, kind, badge(role, "plain"), describeLimit(account) || "Everyone", actions];
}

export async function accountsPage(signal) {
  const [accounts, auditLog] = await Promise.all([get("accounts"), auditLogCard(signal)]);
  return [
    pageHeader(
      "Access",
      "Users sign in to this console. Other programs use a key.",
      button("Add a key", () => addAccount("key")),
      button("Add a user", () => addAccount("user"), "primary"),
    ),
    card(
      "Users and keys",
      table(["Name", "Kind", "Role", "Access to", ""], accounts.map(accountRow)),
    ),
    auditLog,
  ];
}
