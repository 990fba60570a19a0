// The fields of a setting's dialog. A field is `{ show(key, value, usual), read(key, data) }`.
// `usual` is what holds if the field is left empty, and `read` then gives undefined.
import { box, button, h, hint } from "../../dom.js";
import { capitalise } from "../../format.js";
import { inputField } from "../../forms.js";

const WEEK = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const inHours = (minutes) => +(minutes / 60).toFixed(3);

function select(label, name, options, selected, help) {
  const items = options.map(([value, text]) =>
    h("option", { value, selected: value === selected }, text),
  );
  return box("field", h("label", null, label, h("select", { name }, items)), hint(help));
}

const input = (label, name, attributes, help) =>
  box("field", inputField(label, name, attributes), hint(help));

export const numberField = (label, limits, help) => ({
  show: (key, value, usual) =>
    input(label, key, { type: "number", value, placeholder: usual, ...limits }, help),
  read: (key, data) => (data.get(key) ? Number(data.get(key)) : undefined),
});

// Minutes, which the user gives in hours.
export function hoursField(label, max, help) {
  const hours = numberField(`${label} (hours)`, { min: 0, max, step: "any" }, help);
  const shown = (minutes) => (Number.isFinite(minutes) ? inHours(minutes) : null);
  return {
    show: (key, value, usual) => hours.show(key, shown(value), shown(usual)),
    read: (key, data) => (data.get(key) ? Math.round(hours.read(key, data) * 60) : undefined),
  };
}

export const textField = (label, attributes, help) => ({
  show: (key, value, usual) =>
    input(label, key, { value, placeholder: usual, ...attributes }, help),
  read: (key, data) => data.get(key).trim() || undefined,
});

// `options` pairs each value with its text. Without a usual value, one must be chosen.
export function choiceField(label, options, help) {
  const textOf = (value) => options.find(([each]) => each === value)?.[1] ?? value;
  return {
    show(key, value, usual) {
      const all = options.map(([each, text]) => [JSON.stringify(each), text]);
      if (usual !== undefined) all.unshift(["", `As usual: ${textOf(usual)}`]);
      return select(label, key, all, JSON.stringify(value), help);
    },
    read: (key, data) => (data.get(key) ? JSON.parse(data.get(key)) : undefined),
  };
}

export const yesNoField = (label, help) =>
  choiceField(
    label,
    [
      [true, "Yes"],
      [false, "No"],
    ],
    help,
  );

export const weekdayField = (label) =>
  choiceField(
    label,
    WEEK.map((day) => [day, capitalise(day)]),
  );

// Browsers still list these zones by their cities' old names.
const RENAMED = {
  "Africa/Asmera": "Africa/Asmara",
  "America/Godthab": "America/Nuuk",
  "Asia/Calcutta": "Asia/Kolkata",
  "Asia/Katmandu": "Asia/Kathmandu",
  "Asia/Rangoon": "Asia/Yangon",
  "Asia/Saigon": "Asia/Ho_Chi_Minh",
  "Atlantic/Faeroe": "Atlantic/Faroe",
  "Europe/Kiev": "Europe/Kyiv",
};
const currentName = (zone) => RENAMED[zone] ?? zone;
const ZONES = [...Intl.supportedValuesOf("timeZone").map(currentName), "UTC"];

export const browserZone = () => currentName(Intl.DateTimeFormat().resolvedOptions().timeZone);

export function zoneField(label, help) {
  const field = (chosen = "UTC") => {
    const zones = [...new Set([...ZONES, chosen])].sort();
    return choiceField(
      label,
      zones.map((zone) => [zone, zone.replaceAll("_", " ")]),
      help,
    );
  };
  return { show: (key, value, usual) => field(value).show(key, value, usual), read: field().read };
}

// Days that the user has not touched stay unset, so that they go on following the usual ones.
export const daysField = (label) => ({
  show(key, value, usual) {
    const checked = value ?? usual;
    const boxes = WEEK.map((day) =>
      h(
        "label",
        { class: "checkbox" },
        h("input", { type: "checkbox", name: key, value: day, checked: checked.includes(day) }),
        capitalise(day),
      ),
    );
    const isSet = h("input", { type: "hidden", name: `${key}:set`, value: value ? "yes" : "" });
    const onchange = () => (isSet.value = "yes");
    return h("fieldset", { onchange }, h("legend", null, label), box("row", boxes), isSet);
  },
  read: (key, data) => (data.get(`${key}:set`) ? data.getAll(key) : undefined),
});

// A word from `options`, or a number of minutes.
export function overtimeField(label, options, max) {
  const kind = choiceField(label, [...options, ["after", "Beyond a number of hours"]]);
  const hours = hoursField(`${label} beyond`, max);
  return {
    show(key, value, usual) {
      const isNumber = Number.isFinite(value);
      const shownUsual = Number.isFinite(usual) ? `Beyond ${inHours(usual)} hours` : usual;
      const choice = kind.show(key, isNumber ? "after" : value, shownUsual);
      const amount = hours.show(`${key}:hours`, value);
      const update = () => {
        amount.hidden = choice.querySelector("select").value !== '"after"';
        amount.querySelector("input").required = !amount.hidden;
      };
      choice.addEventListener("change", update);
      update();
      return [choice, amount];
    },
    read(key, data) {
      const chosen = kind.read(key, data);
      return chosen === "after" ? hours.read(`${key}:hours`, data) : chosen;
    },
  };
}

// A list of rows that the user can add to. One row always stays.
export function rowsOf(legend, items, drawRow, addLabel) {
  const list = box("stack rows");
  const add = (item) => {
    const remove = () => {
      row.remove();
      addButton.focus();
    };
    const row = box("row", drawRow(item), button("Remove", remove, "small"));
    list.append(row);
    return row;
  };
  const addButton = button(addLabel, () => add({}).querySelector("input").focus(), "small");
  items.forEach(add);
  return h("fieldset", { class: "stack" }, h("legend", null, legend), list, box("row", addButton));
}

// A field made of the fields of a table's keys.
export const tableOf = (fields) => ({
  show: (prefix, value, usual) =>
    box(
      "pairs settings",
      Object.entries(fields).map(([key, field]) =>
        field.show(`${prefix}.${key}`, value?.[key], usual?.[key]),
      ),
    ),
  read(prefix, data) {
    const pairs = Object.entries(fields).map(([key, field]) => [
      key,
      field.read(`${prefix}.${key}`, data),
    ]);
    return Object.fromEntries(pairs.filter(([, value]) => value !== undefined));
  },
});

// A table that few need. It is open if something in it is set.
export const foldedTable = (title, table) => ({
  show: (key, value, usual) =>
    h(
      "details",
      { open: Object.keys(value ?? {}).length > 0 },
      h("summary", null, title),
      table.show(key, value, usual),
    ),
  read(key, data) {
    const value = table.read(key, data);
    return Object.keys(value).length ? value : undefined;
  },
});
