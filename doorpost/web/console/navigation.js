// The sidebar, which on a phone is a bar at the top: the links to the pages, and who is signed in.
import { hasRole, isLimited, send, session } from "./api.js";
import { box, button, h } from "./dom.js";
import { describeLimit } from "./pages/system/accounts.js";
import { brand } from "./pages/system/sign-in.js";
import { currentRoute, linkTo, redrawPage } from "./route.js";

// A page's count is one element that outlasts the sidebar, so that it does not blink.
const countBadges = new Map();

export const mayOpen = (page) =>
  hasRole(page.role ?? "viewer") && !(page.concernsAll && isLimited(session.me));

function countBadge(page) {
  if (!countBadges.has(page)) countBadges.set(page, h("span", { class: "count" }));
  return countBadges.get(page);
}

// A count that cannot be had shows as a question mark, since no number would mean none.
export async function refreshCounts(pages) {
  const counted = pages.filter((page) => page.count && session.me && mayOpen(page));
  const refresh = async (page) =>
    (countBadge(page).textContent = (await page.count().catch(() => "?")) || "");
  await Promise.all(counted.map(refresh));
}

async function signOut() {
  await send("DELETE", "session");
  session.me = null;
  countBadges.clear();
  redrawPage();
}

// `groups` has, by their heading, the pages by their key.
export function sidebar(groups, current) {
  function link([key, page]) {
    const href = linkTo(key, null, { month: page.monthly && currentRoute().month });
    const attributes = { href, "aria-current": page === current && "page" };
    return h("a", attributes, page.title, page.count && [" ", countBadge(page)]);
  }
  function group([heading, pages]) {
    const listed = Object.entries(pages).filter(([, page]) => !page.unlisted && mayOpen(page));
    return listed.length > 0 && h("div", null, h("small", null, heading), listed.map(link));
  }
  const userMenu = box(
    "user-menu",
    h("small", null, `${session.me.name} · ${session.me.role}`),
    isLimited(session.me) && h("small", null, `Only ${describeLimit(session.me)}`),
    button("Sign out", signOut, "small"),
  );
  const links = h("nav", { "aria-label": "Pages" }, Object.entries(groups).map(group));
  return h("aside", { class: "sidebar" }, brand(), links, userMenu);
}
