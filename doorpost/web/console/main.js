// The frame, and which page goes into it.
import { get, may, send, session } from "./api.js";
import { box, button, h, keepingFocus, notice, toast } from "./dom.js";
import { accounts } from "./pages/accounts.js";
import { attendance } from "./pages/attendance.js";
import { cameras } from "./pages/cameras.js";
import { brand, gate } from "./pages/sign-in.js";
import { models } from "./pages/models.js";
import { people } from "./pages/people.js";
import { todayPage } from "./pages/today.js";
import { linkTo, place, reload } from "./route.js";

const PAGES = {
  today: { title: "Today", show: todayPage },
  cameras: { title: "Cameras", show: cameras },
  people: { title: "People", show: people },
  attendance: { title: "Attendance", show: attendance },
  models: { title: "Models", show: models },
  accounts: { title: "Access", show: accounts, role: "admin" },
};
let leaving = new AbortController();
let shownPath;

async function signOut() {
  await send("DELETE", "session");
  session.me = null;
  reload();
}

function frame(current, main) {
  const links = Object.entries(PAGES)
    .filter(([, page]) => may(page.role ?? "viewer"))
    .map(([key, page]) =>
      h("a", { href: linkTo(key), "aria-current": page === current && "page" }, page.title),
    );
  const me = box(
    "me",
    h("small", null, `${session.me.name} · ${session.me.role}`),
    button("Sign out", signOut, "small"),
  );
  return box(
    "shell",
    h("aside", { class: "side" }, brand(), h("nav", null, links), me),
    main,
    h("p", { class: "offline", role: "alert" }, "This page is out of date. ", h("span")),
  );
}

async function route() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const { key, argument } = place();
  const stays = shownPath === linkTo(key, argument);
  shownPath = linkTo(key, argument);
  if (!stays || !session.me)
    document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  if (!session.me || key === "welcome" || key === "enter") {
    document.body.replaceChildren(await gate(key, argument));
    return;
  }
  const page = Object.hasOwn(PAGES, key) ? PAGES[key] : PAGES.today;
  const content = await page
    .show(signal, argument)
    .catch((error) => [notice(error.message, "bad")]);
  if (signal.aborted) return;
  const main = h("main", { tabindex: -1 }, content);
  const replace = () => {
    document.querySelector("body > :is(.shell, .gate, noscript)")?.remove();
    document.body.prepend(frame(page, main));
  };
  if (stays && document.activeElement.matches("main *"))
    return keepingFocus(document.body, replace);
  replace();
  if (!document.querySelector("dialog[open]")) main.focus({ preventScroll: true });
}

addEventListener("hashchange", route);
addEventListener("error", (event) => toast(event.error?.message ?? event.message));
addEventListener("unhandledrejection", (event) => toast(event.reason.message));
session.me = await get("session").catch((error) => {
  session.trouble = error.status === 503 && error.message;
  return null;
});
route();
