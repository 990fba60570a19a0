// How people, times and statuses are shown.
import { session } from "./api.js";
import { badge, h } from "./dom.js";
import { linkTo } from "./route.js";

export const STATUSES = {
  present: { label: "Present", mark: "✓" },
  late: { label: "Late", mark: "L" },
  absent: { label: "Absent", mark: "✕" },
  incomplete: { label: "Incomplete", mark: "?" },
  no_coverage: { label: "Not watched", mark: "!" },
  off: { label: "Off", mark: "·" },
};

export const statusBadge = (status) => badge(STATUSES[status].label, status);
export const displayName = (person) => person.name || person.person_id;
export const personLink = (person, page = "people") =>
  h("a", { href: linkTo(page, person.person_id) }, displayName(person));
export const capitalise = (text) => text && text[0].toUpperCase() + text.slice(1);

// Reports give times on the site's own clock. Events are in UTC.
export const formatClockTime = (localTime) => localTime?.slice(11, 16);
export const formatInSiteZone = (time, options) =>
  new Date(time).toLocaleString(undefined, {
    timeZone: session.me.timezone,
    hourCycle: "h23",
    ...options,
  });
export const siteToday = () =>
  new Date().toLocaleDateString("sv", { timeZone: session.me.timezone });
export const formatDate = (date, options = { weekday: "short", day: "numeric", month: "short" }) =>
  new Date(date).toLocaleDateString(undefined, { timeZone: "UTC", ...options });
