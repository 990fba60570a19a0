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
export const dateInZone = (time, timeZone) => new Date(time).toLocaleDateString("sv", { timeZone });
export const siteToday = (timeZone = session.me.timezone) => dateInZone(Date.now(), timeZone);
// Date parses YYYY-MM-DD as midnight UTC, so any other zone could show the day before.
export const formatDate = (date, options = { weekday: "short", day: "numeric", month: "short" }) =>
  new Date(date).toLocaleDateString(undefined, { timeZone: "UTC", ...options });
export const formatMonth = (month) => formatDate(`${month}-01`, { month: "long", year: "numeric" });
export const formatDateAndTime = (localTime) =>
  `${formatDate(localTime.slice(0, 10))}, ${formatClockTime(localTime)}`;

// A night shift spans two dates, so a time on another date gets its weekday.
export const formatTimeOnDay = (date, localTime) =>
  localTime &&
  (localTime.startsWith(date)
    ? formatClockTime(localTime)
    : `${formatDate(localTime.slice(0, 10), { weekday: "short" })} ${formatClockTime(localTime)}`);

export const zoneOfSite = (site) =>
  new Map(Object.entries(session.me.site_timezones)).get(site) ?? session.me.timezone;

// Says whose clock a time is on, as in "New York time". With one time zone, there is no need.
export const clockName = (zone) =>
  Object.values(session.me.site_timezones).some((each) => each !== session.me.timezone) &&
  `${zone.split("/").at(-1).replaceAll("_", " ")} time`;

export const timeOnClock = (text, zone) => [
  h("time", null, text),
  clockName(zone) && [" ", h("small", { class: "clock" }, clockName(zone))],
];

// As hours and minutes, such as 7:30.
export function formatDuration(minutes) {
  const size = Math.abs(minutes);
  const hours = Math.floor(size / 60).toLocaleString();
  return `${minutes < 0 ? "−" : ""}${hours}:${String(size % 60).padStart(2, "0")}`;
}

export const countOf = (count, one, many = `${one}s`) =>
  `${count.toLocaleString()} ${count === 1 ? one : many}`;

// Marks a time or a duration that no camera saw.
export const estimate = (text) =>
  h("span", { class: "estimate", title: "Estimated, not seen" }, `≈${text}`);
