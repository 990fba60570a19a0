// The dialogs that ask for a correction's reason, and then make it.
import { send } from "../../api.js";
import { h } from "../../dom.js";
import { displayName, formatDateAndTime } from "../../format.js";
import { inputField, openDialog } from "../../forms.js";
import { redrawPage } from "../../route.js";

export function openCorrectionDialog(title, fields, action, toBody) {
  openDialog(
    title,
    [fields, inputField("Reason", "reason", { required: true, maxlength: 500 })],
    action,
    async (values) => {
      await send("POST", "corrections", { ...toBody(values), reason: values.reason });
      redrawPage();
    },
  );
}

// `what` names the entry, since the dialog covers the row that it was opened from.
export const voidEntry = (target, title, what, action) =>
  openCorrectionDialog(title, h("p", null, what), action, () => ({ kind: "void", target }));

export function voidPassage(person, { id, time }) {
  const what = `${displayName(person)}, ${formatDateAndTime(time)}`;
  voidEntry(id, "Void this passage, so that it does not count", what, "Void");
}
