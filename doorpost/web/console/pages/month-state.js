// Whether the month is open or closed, and the dialogs that close and reopen it.
import { get, hasRole, mayActForEveryone, send } from "../api.js";
import { badge, box, button, card, h, setChildren } from "../dom.js";
import { countOf, formatDateAndTime, formatMonth, siteToday } from "../format.js";
import { inputField, openDialog } from "../forms.js";
import { redrawPage } from "../route.js";
import { monthLink, monthRange, selectedMonth } from "./month-controls.js";

const countToReview = async () => (await get("review", { ...monthRange(), limit: 1 })).total;

function closeMonth() {
  const month = selectedMonth();
  const closeIt = (force) =>
    send("POST", `months/${month}/closing`, undefined, { force }).then(redrawPage);
  const effect =
    "This freezes the figures of everyone, whatever the filters show. A later correction is " +
    "paid as an adjustment in the next open month. Only an admin can reopen a month.";
  openDialog(`Close ${formatMonth(month)}?`, h("p", null, effect), "Close the month", () =>
    closeIt(false).catch(async (error) => {
      const left = error.status === 409 && (await countToReview());
      if (!left) throw error;
      const warning = [
        h(
          "p",
          null,
          "These days are paid as they stand. What you accept later is paid as an adjustment.",
        ),
        h("p", null, monthLink("review", "Review them first")),
      ];
      openDialog(
        `Close with ${countOf(left, "day")} still to review?`,
        warning,
        "Close anyway",
        () => closeIt(true),
      );
    }),
  );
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
