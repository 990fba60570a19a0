// The entry point: draws the navigation, and the page that the URL names.
import { get, hasRole, isLimited, send, session } from "./api.js";
import { box, button, h, notice, preserveFocus, toast } from "./dom.js";
import { downloadLinkedFile, resumeDownload } from "./downloads.js";
import { accountsPage, describeLimit } from "./pages/accounts.js";
import { attendancePage } from "./pages/attendance.js";
import { calendarPage } from "./pages/calendar.js";
import { camerasPage } from "./pages/cameras.js";
import { modelsPage } from "./pages/models.js";
import { musterPage } from "./pages/muster.js";
import { payrollPage } from "./pages/payroll.js";
import { peoplePage } from "./pages/people.js";
import { refusedPage } from "./pages/refused.js";
import { reviewPage } from "./pages/review.js";
import { brand, signInPage } from "./pages/sign-in.js";
import { todayPage } from "./pages/today.js";
import { currentRoute, linkTo, redrawPage } from "./route.js";

// The links between the `monthly` pages keep the month.
const PAGES = {
  today: { title: "Today", show: todayPage },
  muster: { title: "Muster", show: musterPage },
  cameras: { title: "Cameras", show: camerasPage },
  people: { title: "People", show: peoplePage },
  attendance: { title: "Attendance", show: attendancePage, monthly: true },
  review: { title: "Review", show: reviewPage, monthly: true },
  payroll: { title: "Payroll", show: payrollPage, monthly: true },
  calendar: { title: "Calendar", show: calendarPage, monthly: true },
  refused: { title: "Refused", show: refusedPage, monthly: true },
  models: { title: "Models", show: modelsPage },
  accounts: { title: "Access", show: accountsPage, role: "admin" },
};
// Aborted when the user leaves a page, which stops that page's polling and event streams.
let pageController = new AbortController();
let shownPath;

async function signOut() {
  await send("DELETE", "session");
  session.me = null;
  redrawPage();
}

function layout(current, main) {
  const links = Object.entries(PAGES)
    .filter(([, page]) => hasRole(page.role ?? "viewer"))
    .map(([key, page]) => {
      const href = linkTo(key, null, { month: page.monthly && currentRoute().month });
      return h("a", { href, "aria-current": page === current && "page" }, page.title);
    });
  const userMenu = box(
    "user-menu",
    h("small", null, `${session.me.name} · ${session.me.role}`),
    isLimited(session.me) && h("small", null, `Only ${describeLimit(session.me)}`),
    button("Sign out", signOut, "small"),
  );
  return box(
    "shell",
    h("aside", { class: "sidebar" }, brand(), h("nav", null, links), userMenu),
    main,
    h("p", { class: "offline", role: "alert" }, "This page is out of date. ", h("span")),
  );
}

async function renderPage() {
  pageController.abort();
  pageController = new AbortController();
  const { signal } = pageController;
  const { key, argument } = currentRoute();
  const isSamePage = shownPath === linkTo(key, argument);
  shownPath = linkTo(key, argument);
  if (!isSamePage || !session.me)
    document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  if (!session.me || key === "welcome" || key === "enter") {
    document.body.replaceChildren(await signInPage(key, argument));
    return;
  }
  resumeDownload();
  document.querySelector(".shell main")?.setAttribute("aria-busy", "true");
  // An admin may have changed the limit since the last page. If this fails, so does the page.
  const me = !isSamePage && (await get("session").catch(() => null));
  if (signal.aborted) return;
  if (me) session.me = me;
  const page = Object.hasOwn(PAGES, key) ? PAGES[key] : PAGES.today;
  const content = await page
    .show(signal, argument)
    .catch((error) => [notice(error.message, "bad")]);
  if (signal.aborted) return;
  const main = h("main", { tabindex: -1 }, content);
  const replace = () => {
    document.querySelector("body > :is(.shell, .sign-in, noscript)")?.remove();
    document.body.prepend(layout(page, main));
  };
  if (isSamePage && document.activeElement.matches("main *"))
    return preserveFocus(document.body, replace);
  replace();
  if (!isSamePage) scrollTo(0, 0);
  if (!document.querySelector("dialog[open]")) main.focus({ preventScroll: true });
}

addEventListener("hashchange", renderPage);
addEventListener("click", downloadLinkedFile);
addEventListener("error", (event) => toast(event.error?.message ?? event.message));
addEventListener("unhandledrejection", (event) => toast(event.reason.message));
session.me = await get("session").catch((error) => {
  session.outageMessage = error.status === 503 && error.message;
  return null;
});
renderPage();
