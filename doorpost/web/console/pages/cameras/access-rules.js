// The rules for who is allowed at a door and when, as a list that can be added to and changed.
import { box, button, h } from "../../dom.js";
import { capitalise } from "../../format.js";
import { checkboxGroup, inputField } from "../../forms.js";

const WEEK = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

function ruleFields({ groups = [], start, end, days = WEEK }, onRemove) {
  const time = (label, name, value) => inputField(label, name, { type: "time", value });
  return h(
    "div",
    { class: "stack access-rule", role: "group", "aria-label": "Access rule" },
    inputField("Groups, with commas between", "groups", {
      required: true,
      value: groups.join(", "),
    }),
    box("hours", time("From", "start", start), time("Until", "end", end)),
    checkboxGroup("Days", "days", WEEK.map(capitalise), days.map(capitalise)),
    box("row", button("Remove the rule", onRemove, "small danger")),
  );
}

function ruleOf(fields) {
  const text = (name) => fields.querySelector(`[name=${name}]`).value;
  const groups = text("groups")
    .split(/[,;|]/)
    .map((group) => group.trim())
    .filter(Boolean);
  const days = [...fields.querySelectorAll(":checked")].map((tick) => tick.value.toLowerCase());
  if (!groups.length || !days.length) throw new Error("An access rule needs a group and a day.");
  return {
    groups,
    start: text("start") || undefined,
    end: text("end") || undefined,
    days: days.length < WEEK.length ? days : undefined,
  };
}

// Returns the element, and a function that gives the rules or throws.
export function accessRules(rules = []) {
  const list = box("stack");
  function add(rule) {
    const fields = ruleFields(rule, () => {
      fields.remove();
      addButton.focus();
    });
    list.append(fields);
    return fields;
  }
  const addButton = button("Add an access rule", () => add({}).querySelector("input").focus());
  rules.forEach(add);
  const purpose =
    "With a rule, each passage is logged as allowed or denied. Doorpost opens no door. " +
    "A rule without times holds all day.";
  return {
    element: box("stack", h("small", null, purpose), list, box("row", addButton)),
    value: () => (list.children.length ? [...list.children].map(ruleOf) : undefined),
  };
}
