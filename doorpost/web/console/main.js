// The entry point: draws the page that the URL names, and draws it again after an outage.
import { checkContact, isOutage, isPolling, session, startHeartbeat } from "./api.js";
import { contact, markFresh, markStale } from "./contact.js";
import { box, button, h, notice, pageHeader, preserveFocus, toast } from "./dom.js";
import { downloadLinkedFile, resumeDownload } from "./downloads.js";
import { refreshCounts, sidebar } from "./navigation.js";
import { accountsPage } from "./pages/system/accounts.js";
import { alarmsPage, countAlarms } from "./pages/system/alarms.js";
import { attendancePage } from "./pages/month/attendance.js";
import { calendarPage } from "./pages/month/calendar.js";
import { camerasPage } from "./pages/cameras/cameras.js";
import { modelsPage } from "./pages/system/models.js";
import { musterPage } from "./pages/today/muster.js";
import { payrollPage } from "./pages/month/payroll.js";
import { peoplePage } from "./pages/people/people.js";
import { refusedPage } from "./pages/month/refused.js";
import { reviewPage } from "./pages/month/review.js";
import { settingsPage } from "./pages/settings/settings.js";
import { firstPage, setupPage } from "./pages/settings/setup.js";
import { signInPage, waitingPage } from "./pages/system/sign-in.js";
import { todayPage } from "./pages/today/today.js";
import { currentRoute, linkTo } from "./route.js";
import { startStaleBanner } from "./stale-banner.js";

// A page is one line here. On a phone, a group is a row with room for five.
//   show(signal, argument)  gives the content; `signal` aborts when the user leaves the page
//   role                    the lowest one that gets the link
//   concernsAll             a limited account gets no link
//   monthly                 the links between such pages keep the month
//   count()                 promises a number to show beside the link, and is asked every few seconds
//   unlisted                it has no link
const GROUPS = {
  Site: {
    today: { title: "Today", show: todayPage },
    muster: { title: "Muster", show: musterPage },
    cameras: { title: "Cameras", show: camerasPage },
    people: { title: "People", show: peoplePage },
  },
  Month: {
    attendance: { title: "Attendance", show: attendancePage, monthly: true },
    review: { title: "Review", show: reviewPage, monthly: true },
    payroll: { title: "Payroll", show: payrollPage, monthly: true },
    calendar: { title: "Calendar", show: calendarPage, monthly: true },
    refused: { title: "Refused", show: refusedPage, monthly: true },
  },
  System: {
    alarms: { title: "Alarms", show: alarmsPage, count: countAlarms },
    settings: { title: "Settings", show: settingsPage, role: "operator", concernsAll: true },
    setup: { title: "First steps", show: setupPage, unlisted: true },
    models: { title: "Models", show: modelsPage },
    accounts: { title: "Access", show: accountsPage, role: "admin" },
  },
};
const PAGES = new Map(Object.values(GROUPS).flatMap(Object.entries));
const TICKET_KEYS = ["welcome", "enter"];
const SESSION_WAIT_MS = 1000;

// A view is one drawing of a page. Aborting it stops its polling and event streams.
const newView = () => ({ controller: new AbortController(), edited: new Set() });
let view = newView();
let shownPath;

function leaveFor(next) {
  view.controller.abort();
  markFresh(view);
  view = next;
}

async function load(next) {
  const { key, argument } = currentRoute();
  const page = PAGES.get(key) ?? PAGES.get("today");
  next.loadedMs = Date.now();
  try {
    return [page, await page.show(next.controller.signal, argument)];
  } catch (error) {
    next.isWaiting = isOutage(error);
    const text =
      error.status === 0 ? "This page opens as soon as Doorpost answers." : error.message;
    return [page, [pageHeader(page.title), notice(text, "bad")]];
  }
}

function show(page, content, isSamePage) {
  const main = h("main", { tabindex: -1 }, content);
  const replace = () => {
    document.querySelector("body > :is(.shell, .sign-in, noscript)")?.remove();
    document.body.prepend(box("shell", sidebar(GROUPS, page), main));
  };
  view.isShown = true;
  if (isSamePage && document.activeElement.matches(".shell :not(main)"))
    return preserveFocus(document.body, replace);
  replace();
  if (!isSamePage) scrollTo(0, 0);
  if (!document.querySelector("dialog[open]")) main.focus({ preventScroll: true });
}

async function renderPage() {
  const next = newView();
  const { signal } = next.controller;
  leaveFor(next);
  const { key, argument } = currentRoute();
  const isSamePage = shownPath === linkTo(key, argument);
  shownPath = linkTo(key, argument);
  // A dialog whose change is under way stays, to say how that ended.
  if (!isSamePage || !session.me)
    closeDialogs(session.me ? 'dialog:not([closedby="none"])' : "dialog");
  if (!session.isKnown) return document.body.replaceChildren(waitingPage());
  if (!session.me || TICKET_KEYS.includes(key))
    return document.body.replaceChildren(await signInPage(key, argument));
  if (!key) return location.replace(await firstPage());
  resumeDownload();
  document.querySelector(".shell main")?.setAttribute("aria-busy", "true");
  // An admin may have changed the limit since the last page.
  const impatience = new Promise((resolve) => setTimeout(resolve, SESSION_WAIT_MS));
  if (!isSamePage) await Promise.race([checkContact(), impatience]);
  if (signal.aborted) return;
  const [page, content] = await load(next);
  if (!signal.aborted) show(page, content, isSamePage);
}

const closeDialogs = (selector) =>
  document.querySelectorAll(selector).forEach((dialog) => dialog.close());

// Whether drawing the page again would lose something. What the URL holds, it brings back.
function isUserAtWork() {
  const kept = ["", ...Object.values(currentRoute())];
  const isUnsaved = (field) => field.isConnected && (field.form || !kept.includes(field.value));
  return (
    document.querySelector("dialog[open], button[aria-busy]") || [...view.edited].some(isUnsaved)
  );
}

// Draws the page anew out of sight, and shows that only if the user has nothing to lose by it.
async function catchUp() {
  const [old, next] = [view, newView()];
  if (isUserAtWork()) {
    const cause = "Doorpost answers again. What you have entered is kept.";
    const action = button("Discard it and refresh", renderPage, "small");
    if (!document.querySelector("dialog[open]"))
      markStale(old, { sinceMs: old.loadedMs, cause, action });
    return;
  }
  old.isCatchingUp = true;
  const [page, content] = await load(next);
  old.isCatchingUp = false;
  if (view !== old || next.isWaiting || isUserAtWork()) return next.controller.abort();
  leaveFor(next);
  show(page, content, true);
}

let isCounting = false;
async function onAnswer() {
  if (view.isShown && view.isWaiting && !view.isCatchingUp) catchUp();
  if (isCounting) return;
  isCounting = true;
  await refreshCounts([...PAGES.values()]);
  isCounting = false;
}

// A page that polls catches up by itself.
function onBack() {
  if (!document.querySelector(".shell, form")) renderPage();
  else if (view.isShown && !isPolling(view.controller.signal)) view.isWaiting = true;
}

// Nothing that the last user had on the screen is left for the next.
function onUser() {
  if (TICKET_KEYS.includes(currentRoute().key)) return;
  closeDialogs("dialog");
  const shell = document.querySelector(".shell");
  if (shell) toast(`${session.me.name} has signed in, in another tab. This tab is now theirs too.`);
  shell?.remove();
  renderPage();
}

function onRejection(event) {
  toast(event.reason.message);
  // An outage is no fault of the script, which the browser would log it as.
  if (event.reason.status === 0) event.preventDefault();
}

addEventListener("hashchange", renderPage);
addEventListener("click", downloadLinkedFile);
addEventListener("input", ({ target }) => target.closest("main") && view.edited.add(target));
addEventListener("error", (event) => toast(event.error?.message ?? event.message));
addEventListener("unhandledrejection", onRejection);
contact.addEventListener("answer", onAnswer);
contact.addEventListener("back", onBack);
contact.addEventListener("user", onUser);
startStaleBanner();
await startHeartbeat();
renderPage();
