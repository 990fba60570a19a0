// The dialogs that ask for a correction's reason, and then make it.
import { send } from "../api.js";
import { inputField, openDialog } from "../forms.js";
import { redrawPage } from "../route.js";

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

export const voidEntry = (target, title, action) =>
  openCorrectionDialog(title, [], action, () => ({ kind: "void", target }));

export const voidPassage = (target) =>
  voidEntry(target, "Void this passage, so that it does not count", "Void");
