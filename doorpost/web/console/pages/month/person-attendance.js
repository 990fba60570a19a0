// One person's month: their days, what is payable, and their corrections. It prints on one page.
import { get, getReport, hasRole, personPath } from "../../api.js";
import { box, button, card, h, notice, pageHeader } from "../../dom.js";
import { exportButtons } from "../../downloads.js";
import {
  clockName,
  countOf,
  displayName,
  formatDuration,
  formatMonth,
  zoneOfSite,
} from "../../format.js";
import { currentRoute, linkTo, setRouteParams } from "../../route.js";
import { bookLeave } from "./calendar-dialogs.js";
import { entriesTable } from "./calendar-entries.js";
import { correctionsTable } from "./correction-list.js";
import { openDayDialog } from "./day-dialog.js";
import { daysTable } from "./days-table.js";
import {
  getClosing,
  monthDates,
  monthLink,
  monthRange,
  monthStepper,
  selectedMonth,
} from "./month-controls.js";
import { sumsByCode } from "./pay-codes.js";
import { spoofsTable } from "./refused.js";

function monthNotices(id, closing, total) {
  const href = linkTo("review", null, { month: selectedMonth(), q: id });
  const closed =
    `${formatMonth(selectedMonth())} is closed, so these figures stay as they are. ` +
    "A correction is paid as an adjustment in the next open month.";
  const toReview = total?.to_review > 0 && [
    `${countOf(total.to_review, "day")} to review`,
    total.proposed_min > 0 && `, with ≈${formatDuration(total.proposed_min)} proposed and not paid`,
    ". ",
    h("a", { href }, "Review them"),
  ];
  return box(
    "stack screen-only",
    closing && notice(closed, "plain"),
    toReview && notice(toReview, "warn"),
  );
}

const signatureLines = () =>
  box(
    "signatures print-only",
    ["Employee, date and signature", "Manager, date and signature"].map((text) =>
      h("small", null, text),
    ),
  );

export async function personAttendancePage(signal, id) {
  const query = { ...monthRange(), person_id: id };
  const kinds = ["days", "totals", "payroll", "corrections", "spoofs"];
  const [person, closing, calendar, dayRows, [total], pay, corrections, spoofs] = await Promise.all(
    [
      get(personPath(id)),
      getClosing(),
      get("calendar", query),
      ...kinds.map((kind) => getReport(kind, query)),
    ],
  );
  if (signal.aborted) return [];
  const days = new Map(dayRows.map((day) => [day.date, day]));
  const openDay = (date) => openDayDialog(person, date, days.get(date), signal);
  const linkedDate = currentRoute().day;
  setRouteParams({ day: null });
  if (monthDates().includes(linkedDate)) openDay(linkedDate);

  const subtitle = [
    h(
      "span",
      { class: "screen-only" },
      monthLink("attendance", "Everyone"),
      " · ",
      h("a", { href: linkTo("people", id) }, "Their record"),
    ),
    h(
      "span",
      { class: "print-only" },
      [id, dayRows.at(-1)?.department, closing ? "Closed month" : "Open month"]
        .filter(Boolean)
        .join(" · "),
    ),
  ];
  const clock = clockName(zoneOfSite(person.sites[0]));
  const booked = calendar.entries.filter((entry) => entry.person_id);
  return [
    pageHeader(
      displayName(person),
      subtitle,
      hasRole("operator") && button("Book leave", () => bookLeave(person)),
      button("Print", () => print()),
      exportButtons("days", () => query),
    ),
    monthNotices(id, closing, total),
    card(
      null,
      box(
        "row apart",
        monthStepper(),
        h(
          "span",
          { class: "quiet" },
          `${formatDuration(total?.inside_min ?? 0)} seen inside`,
          clock && ` · ${clock}`,
        ),
      ),
      sumsByCode(pay),
      daysTable(days, corrections, openDay),
      h("small", null, "≈ marks an estimate: no camera saw it, and it is paid only once approved."),
      signatureLines(),
    ),
    box(
      "stack screen-only",
      booked.length > 0 && card("Leave and changed shifts", entriesTable(booked)),
      spoofs.length > 0 && card("Refused faces", spoofsTable(spoofs)),
      corrections.length > 0 && card("Corrections", correctionsTable(corrections)),
    ),
  ];
}
