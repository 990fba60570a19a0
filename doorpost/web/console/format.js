// Formats people, times and attendance statuses for display.
import { session } from "./api.js";
import { badge, h } from "./dom.js";
import { linkTo } from "./route.js";

export const STATUSES = {
  present: { label: "Present", mark: "✓" },
  late: { label: "Late", mark: "L" },
  absent: { label: "Absent", mark: "✕" },
  incomplete: { label: "Incomplete", mark: "?" },
  no_coverage: { label: "Possibly missed", mark: "!" },
  off: { label: "Off", mark: "·" },
};

export const statusBadge = (status) => badge(STATUSES[status].label, status);
export const displayName = (person) => person.name || person.person_id;
export const personLink = (person, page = "people", parameters = {}) =>
  h("a", { href: linkTo(page, person.person_id, parameters) }, displayName(person));
export const capitalise = (text) => text && text[0].toUpperCase() + text.slice(1);

// Reports give times in the site's time zone already, so this only cuts out HH:MM.
export const formatClockTime = (localTime) => localTime?.slice(11, 16);
// Events give times in UTC. Show them in the site's time zone, which may not be the browser's.
export const formatInSiteZone = (time, options) =>
  new Date(time).toLocaleString(undefined, {
    timeZone: session.me.timezone,
    hourCycle: "h23",
    ...options,
  });
// The Swedish locale writes dates as YYYY-MM-DD.
export const siteToday = () =>
  new Date().toLocaleDateString("sv", { timeZone: session.me.timezone });
// Date parses YYYY-MM-DD as midnight UTC, so any other zone could show the day before.
export const formatDate = (date, options = { weekday: "short", day: "numeric", month: "short" }) =>
  new Date(date).toLocaleDateString(undefined, { timeZone: "UTC", ...options });
