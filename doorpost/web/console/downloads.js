// Saves files from the API. A download that meets an expired session goes on after signing in.
import { ApiError, apiUrl, request } from "./api.js";
import { button, h, whileBusy } from "./dom.js";

export const MAX_EXPORT_IDS = 200;
const KEEP_FILE_MS = 60_000;
const BROKEN_OFF = "The download broke off, so nothing was saved. Try again.";
let interrupted = null;

function fileName(response) {
  const header = response.headers.get("Content-Disposition") ?? "";
  return /filename="([^"]*)"/.exec(header)?.[1] ?? "";
}

// `findUrl` is a function, since it may need the API, and so a session, too.
async function download(findUrl) {
  try {
    const response = await request(await findUrl());
    const file = await response.blob().catch(() => Promise.reject(new ApiError(0, BROKEN_OFF)));
    const href = URL.createObjectURL(file);
    h("a", { href, download: fileName(response) }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEEP_FILE_MS);
  } catch (error) {
    if (error.status !== 401) throw error;
    interrupted = findUrl;
  }
}

export function resumeDownload() {
  const findUrl = interrupted;
  interrupted = null;
  if (findUrl) download(findUrl);
}

// Takes over a click on a link into the API, whose error the browser would show as raw JSON.
export function downloadLinkedFile(event) {
  const link = event.target.closest?.('a[href^="api/"]');
  if (!link) return;
  event.preventDefault();
  if (!link.ariaBusy) whileBusy(link, () => download(() => link.href));
}

// Reports have no search, so the export of one names each person who was found, in its URL.
export function idsToExport(people, total = people.length) {
  if (!total) throw new Error("Nobody matches the search, so there is nothing to export.");
  if (total > MAX_EXPORT_IDS)
    throw new Error(
      `A search can export up to ${MAX_EXPORT_IDS} people. Narrow it, or filter by department.`,
    );
  return people.map((each) => each.person_id);
}

// `findQuery` gives the period and the filters that the screen has at the time of the click.
export function exportButtons(kind, findQuery) {
  const exportAs = (format) => () =>
    download(async () => apiUrl(`reports/${kind}`, { ...(await findQuery()), format }));
  return [button("Export for Excel", exportAs("xlsx")), button("Export as CSV", exportAs("csv"))];
}
