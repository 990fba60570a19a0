// Whether the month is open or closed, and the dialogs that close and reopen it.
import { get, hasRole, mayActForEveryone, send } from "../../api.js";
import { badge, box, button, card, h, notice, setChildren } from "../../dom.js";
import { countOf, formatDateAndTime, formatMonth, siteToday } from "../../format.js";
import { inputField, openDialog } from "../../forms.js";
import { redrawPage } from "../../route.js";
import { monthLink, monthRange, selectedMonth } from "./month-controls.js";

const DAYS_LEFT = "Days are still to review";

const countToReview = async () => (await get("review", { ...monthRange(), limit: 1 })).total;

// Only a user who has been warned of the days that are left may close over them.
function confirmClosing(month, warning) {
  const effect =
    "This freezes the figures of everyone, whatever the filters show. A later correction is " +
    "paid as an adjustment in the next open month. Only an admin can reopen a month.";
  const closeIt = () =>
    send("POST", `months/${month}/closing`, undefined, { force: Boolean(warning) }).then(
      redrawPage,
      (error) => {
        // Days have come up since the count, or lie in a closed month that this one adjusts.
        if (!error.message.startsWith(DAYS_LEFT)) throw error;
        confirmClosing(month, `${error.message.split(". ")[0]}. They will be paid as shown.`);
      },
    );
  openDialog(
    `Close ${formatMonth(month)}?`,
    [warning && notice(warning, "warn"), h("p", null, effect)],
    warning ? "Close anyway" : "Close the month",
    closeIt,
  );
}

async function closeMonth() {
  const [month, link] = [selectedMonth(), monthLink("review", "Review first")];
  const left = await countToReview();
  const text = `${countOf(left, "day is", "days are")} still to review, and will be paid as shown. `;
  confirmClosing(month, left > 0 && [text, link]);
}

function reopenMonth() {
  const month = selectedMonth();
  const fields = [
    h(
      "p",
      null,
      "Its figures follow the record again, so they may no longer be those that were paid. Its adjustments move back into it.",
    ),
    inputField("Reason, for the audit log", "reason", { required: true, maxlength: 500 }),
  ];
  openDialog(`Reopen ${formatMonth(month)}?`, fields, "Reopen the month", ({ reason }) =>
    send("POST", `months/${month}/reopening`, { reason }).then(redrawPage),
  );
}

// Counting takes as long as the month's rows did, so the page does not wait for it.
function leftToReview(textIfNone) {
  const element = h("span", null, "Counting the days to review…");
  countToReview().then(
    (left) =>
      setChildren(
        element,
        left
          ? [
              `${countOf(left, "day is", "days are")} still to review. `,
              monthLink("review", "Review them"),
            ]
          : textIfNone,
      ),
    (error) => setChildren(element, error.message),
  );
  return element;
}

export function monthStateCard(closing) {
  const isOver = monthRange().to < siteToday();
  const text = closing
    ? [`Closed by ${closing.by} on ${formatDateAndTime(closing.closed)}. `, leftToReview("")]
    : [
        !isOver && "The month can be closed once it is over. ",
        leftToReview("Nothing is left to review."),
      ];
  const action = closing
    ? hasRole("admin") && button("Reopen the month", reopenMonth)
    : isOver && mayActForEveryone() && button("Close the month", closeMonth, "primary");
  const state = closing ? badge("Closed", "good") : badge("Open", "warn");
  return card(
    null,
    box(
      "row",
      h("h2", null, formatMonth(selectedMonth())),
      state,
      h("p", { class: "grow" }, text),
      action,
    ),
  );
}
