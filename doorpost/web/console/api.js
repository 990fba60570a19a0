// Calls Doorpost's API as the signed-in user.
import { redrawPage } from "./route.js";

// `me` is the signed-in user. `outageMessage` is the server's reason if it was unavailable when the
// console loaded, which the sign-in page shows.
export const session = { me: null, outageMessage: false };
const RETRY_MS = 5000;
const ROLES = ["viewer", "operator", "admin"];

// A role includes the rights of the roles before it.
export const hasRole = (role) => ROLES.indexOf(session.me.role) >= ROLES.indexOf(role);

export const isLimited = (account) => account.departments.length + account.sites.length > 0;

// Closing a month and changing holidays affect everyone, so a limited account may do neither.
export const mayActForEveryone = () => hasRole("operator") && !isLimited(session.me);

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// The URL is relative, so that a reverse proxy may serve the console under any path.
export function apiUrl(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([key, value]) =>
    [value].flat().map((each) => [key, each]),
  );
  const search = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""));
  return `api/v1/${path}${search.size ? `?${search}` : ""}`;
}

export const personPath = (id) => `people/${encodeURIComponent(id)}`;

// Returns the response if it is a success, and else throws an ApiError.
export async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new ApiError(
      0,
      "Doorpost cannot be reached. Check your network, and that it is running.",
    );
  });
  if (response.ok) return response;
  const json = await response.json().catch(() => null);
  // The session has ended, so redrawing brings up the sign-in page.
  if (response.status === 401 && session.me) {
    session.me = null;
    redrawPage();
  }
  throw new ApiError(
    response.status,
    json?.detail ??
      `Doorpost failed with error ${response.status}. Try again, or tell your installer.`,
  );
}

export async function send(method, path, body, query, signal) {
  const isFile = body instanceof Blob;
  const headers = {
    "X-CSRF-Token": session.me?.csrf_token ?? "",
    "Content-Type": isFile ? "application/octet-stream" : "application/json",
  };
  const response = await request(apiUrl(path, query), {
    method,
    headers,
    signal,
    body: isFile ? body : JSON.stringify(body),
  });
  return response.json().catch(() => null);
}

export const get = (path, query) => send("GET", path, undefined, query);

export const getReport = async (kind, query) => (await get(`reports/${kind}`, query)).rows;

// Receives server-sent events until `signal` aborts, and disconnects while the tab is hidden.
// `onOpen` runs on every connection, so that the caller can fetch what it missed.
export function subscribe(path, signal, onMessage, onOpen) {
  let source;
  function connect() {
    source?.close();
    if (signal.aborted || document.hidden) return;
    source = new EventSource(apiUrl(path));
    source.onopen = onOpen;
    source.onmessage = (message) => onMessage(JSON.parse(message.data));
    // The browser retries a dropped connection, but gives up after an HTTP error such as a 502.
    source.onerror = () =>
      source.readyState === EventSource.CLOSED && setTimeout(connect, RETRY_MS);
  }
  document.addEventListener("visibilitychange", connect, { signal });
  signal.addEventListener("abort", connect);
  connect();
}

// Runs `job` now and then at each interval until `signal` aborts, but not while the tab is hidden.
// If the first run fails, this throws. While later runs fail, the page shows a warning banner.
export async function poll(job, intervalSeconds, signal) {
  const setStale = (error) => {
    document.body.classList.toggle("stale", Boolean(error) && !signal.aborted);
    const cause = document.querySelector(".offline span");
    if (cause && error) cause.textContent = error.message;
  };
  async function tick() {
    if (signal.aborted) return;
    if (!document.hidden) await job().then(() => setStale(null), setStale);
    setTimeout(tick, intervalSeconds * 1000);
  }
  signal.addEventListener("abort", () => setStale(null));
  await job();
  setTimeout(tick, intervalSeconds * 1000);
}
