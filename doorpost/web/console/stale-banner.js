// Says that the page is out of date, since when, and why. It also greys the page.
import { session } from "./api.js";
import { contact, staleReasons } from "./contact.js";
import { h, setChildren } from "./dom.js";
import { clockName, dateInZone, formatInSiteZone, siteToday } from "./format.js";

const banner = h("div", { class: "stale-banner", role: "alert" });

function headline(sinceMs) {
  if (!session.me) return "No news from Doorpost.";
  const zone = session.me.timezone;
  const dateStyle = dateInZone(sinceMs, zone) === siteToday() ? undefined : "medium";
  const time = formatInSiteZone(sinceMs, { dateStyle, timeStyle: "medium" });
  const since = [time, clockName(zone)].filter(Boolean).join(" ");
  return `This page is out of date: no news since ${since}.`;
}

// A modal dialog dims the page and hides it from screen readers, so the banner moves into it.
function place() {
  const parent = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
  if (!staleReasons().length) banner.remove();
  else if (parent.firstChild !== banner) parent.prepend(banner);
}

function draw() {
  const reasons = staleReasons();
  document.body.classList.toggle("stale", reasons.length > 0);
  place();
  if (!reasons.length) return;
  const sinceMs = Math.min(...reasons.map((each) => each.sinceMs));
  const { cause, action } = reasons.find((each) => each.isOutage) ?? reasons[0];
  setChildren(banner, h("p", null, h("strong", null, headline(sinceMs)), " ", cause), action);
}

export function startStaleBanner() {
  contact.addEventListener("stale", draw);
  new MutationObserver(place).observe(document.body, { childList: true });
}
