// The card for backups: a fresh one to download, the daily schedule, and those that it has stored.
import { apiUrl, get, poll, send, session } from "../../api.js";
import {
  badge,
  box,
  button,
  h,
  notice,
  preserveFocus,
  setChildren,
  table,
  toast,
} from "../../dom.js";
import { clockName, countOf, formatInSiteZone } from "../../format.js";
import { form, inputField, openDialog } from "../../forms.js";
import { loadSettings, saveSetting } from "../../settings-api.js";
import { withCode } from "../system/alarms.js";

const SETTING = "backups";
const USUAL_TIME = "02:00";
const MAX_KEEP = 365;

const formatMoment = (time) => formatInSiteZone(time, { dateStyle: "medium", timeStyle: "short" });
const formatSize = (bytes) =>
  bytes < 1e6
    ? `${Math.ceil(bytes / 1e3)}\u00a0kB`
    : `${(bytes / 1e6).toLocaleString(undefined, { maximumFractionDigits: 1 })}\u00a0MB`;
const pathOf = (backup) => `backups/${encodeURIComponent(backup.name)}`;
const withClock = (text) => [text, clockName(session.me.timezone)].filter(Boolean).join(", ");

function scheduleFromFile({ daily_at, keep }) {
  const text = daily_at
    ? `Every day at ${withClock(daily_at.slice(0, 5))}, keeping ${countOf(keep, "backup")}.`
    : "Daily backups are off.";
  return [
    box("row", h("p", null, text), badge("From the file", "plain")),
    h("small", null, "This is set in the file doorpost.toml, and can be changed only there."),
  ];
}

function scheduleForm(setting, defaultKeep, onSaved) {
  const { daily_at, keep = defaultKeep } = setting?.value ?? {};
  function onchange() {
    fields.hidden = !isOn.checked;
    // A hidden field that is not valid would stop the form without a word.
    if (fields.hidden) for (const e of fields.querySelectorAll("input")) e.value = e.defaultValue;
  }
  const isOn = h("input", { type: "checkbox", checked: Boolean(daily_at), onchange });
  const fields = box(
    "pairs",
    inputField(withClock("Time of day"), "daily_at", {
      type: "time",
      required: true,
      value: daily_at?.slice(0, 5) ?? USUAL_TIME,
    }),
    inputField("Number to keep", "keep", {
      type: "number",
      required: true,
      min: 1,
      max: MAX_KEEP,
      value: keep,
    }),
  );
  onchange();
  async function save(values) {
    const value = { keep: Number(values.keep), ...(isOn.checked && { daily_at: values.daily_at }) };
    await saveSetting(SETTING, value, setting?.version ?? 0);
    toast(isOn.checked ? "The schedule is saved." : "Daily backups are off. The stored ones stay.");
    await onSaved();
  }
  const toggle = h("label", { class: "checkbox" }, isOn, "Make a backup every day");
  return form([toggle, fields], "Save the schedule", save);
}

function lastResult(backups) {
  const { daily_at, under_way, failed, failure, last_made, last_made_on, next, stored } = backups;
  if (!daily_at) return null;
  if (under_way) return notice("A backup is being made.", "plain");
  if (failed)
    return notice(
      [
        `The backup failed on ${formatMoment(failed)}. `,
        ...withCode(failure),
        ` Doorpost tries again on ${formatMoment(next)}.`,
      ],
      "bad",
    );
  const isHere = stored.some((each) => each.made === last_made);
  const fate = last_made_on
    ? `It is on the computer ${last_made_on}.`
    : "It has been removed since.";
  const where = isHere ? "" : ` ${fate}`;
  return notice(
    `The last backup was made on ${formatMoment(last_made)}.${where} ` +
      `The next is due on ${formatMoment(next)}.`,
    isHere ? "good" : "warn",
  );
}

function storedTable({ stored, folder }, onDeleted) {
  function row(backup) {
    const made = formatMoment(backup.made);
    const warning = `The backup of ${made} will be deleted for good.`;
    const remove = () =>
      openDialog("Delete this backup?", h("p", null, warning), "Delete the backup", async () => {
        await send("DELETE", pathOf(backup));
        await onDeleted();
      });
    const actions = box(
      "row end",
      h(
        "a",
        { class: "button small", href: apiUrl(pathOf(backup)), "aria-label": `Download ${made}` },
        "Download",
      ),
      button("Delete", remove, "small danger", { "aria-label": `Delete ${made}` }),
    );
    return [made, formatSize(backup.size_bytes), actions];
  }
  const advice =
    `They are in ${folder}. Keep a copy on another disk. Someone who is erased stays in the ` +
    "backups from before, until those are deleted.";
  return (
    stored.length > 0 && [
      table(["Stored backup", "Size", ""], stored.map(row)),
      h("small", null, advice),
    ]
  );
}

export async function backupsCard(signal) {
  const [schedule, result, list] = [box("stack"), box("stack"), box("stack")];
  const download = h("a", { class: "button", href: apiUrl("backup") }, "Download a fresh backup");
  const backUpNow = button("Back up now", async () => {
    await send("POST", "backups");
    await refresh();
  });
  // Each part is drawn only when its data changes, which keeps what is typed, and a busy link.
  const drawn = new Map();
  function draw(element, data, content) {
    if (drawn.get(element) === JSON.stringify(data)) return;
    drawn.set(element, JSON.stringify(data));
    preserveFocus(element, () => element.replaceChildren(...[content() || []].flat()));
  }
  let refreshes = 0;
  async function refresh() {
    const number = ++refreshes;
    const [backups, { settings }] = await Promise.all([get("backups"), loadSettings()]);
    if (number !== refreshes) return;
    const setting = settings.find((each) => each.name === SETTING);
    if (setting?.source === "file") draw(schedule, setting, () => scheduleFromFile(backups));
    else draw(schedule, setting ?? null, () => scheduleForm(setting, backups.keep, refresh));
    setChildren(result, lastResult(backups));
    draw(list, backups.stored, () => storedTable(backups, refresh));
    backUpNow.hidden = !backups.daily_at;
    backUpNow.disabled = backups.under_way;
  }
  await poll(refresh, 3, signal);
  return h(
    "section",
    { class: "card backups" },
    h("h2", null, "Backups"),
    h(
      "p",
      { class: "quiet" },
      "A backup holds all people, their faces, the attendance record and the settings made here. " +
        "It is not encrypted, so keep it safe.",
    ),
    box("row", download, backUpNow),
    result,
    schedule,
    list,
  );
}
