// Keeps the muster's ticks over a reload of this tab, but not until the next alarm.

const KEY = "muster-ticks";
const KEEP_MS = 4 * 3600 * 1000;

export function loadTicks() {
  const saved = JSON.parse(sessionStorage.getItem(KEY));
  return new Set(saved && Date.now() - saved.time < KEEP_MS ? saved.ids : []);
}

export const saveTicks = (ticked) =>
  sessionStorage.setItem(KEY, JSON.stringify({ time: Date.now(), ids: [...ticked] }));
