// The API, as the signed-in user.
import { redrawPage } from "./route.js";

export const session = { me: null, outageMessage: false };
const RETRY_MS = 5000;
const ROLES = ["viewer", "operator", "admin"];

export const hasRole = (role) => ROLES.indexOf(session.me.role) >= ROLES.indexOf(role);

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// Relative, so that a reverse proxy may serve the console under any path.
export function apiUrl(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([key, value]) =>
    [value].flat().map((each) => [key, each]),
  );
  const search = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""));
  return `api/v1/${path}${search.size ? `?${search}` : ""}`;
}

export const personPath = (id) => `people/${encodeURIComponent(id)}`;

export async function send(method, path, body, query) {
  const isFile = body instanceof Blob;
  const headers = {
    "X-CSRF-Token": session.me?.csrf_token ?? "",
    "Content-Type": isFile ? "application/octet-stream" : "application/json",
  };
  const response = await fetch(apiUrl(path, query), {
    method,
    headers,
    body: isFile ? body : JSON.stringify(body),
  }).catch(() => {
    throw new ApiError(0, "Doorpost cannot be reached.");
  });
  const json = await response.json().catch(() => null);
  if (response.status === 401 && session.me) {
    session.me = null;
    redrawPage();
  }
  if (!response.ok)
    throw new ApiError(response.status, json?.detail ?? `Doorpost answered ${response.status}.`);
  return json;
}

export const get = (path, query) => send("GET", path, undefined, query);

export const getReport = async (kind, query) => (await get(`reports/${kind}`, query)).rows;

// A stream, for as long as its page is open and in sight. After each gap it calls `onOpen`.
export function subscribe(path, signal, onMessage, onOpen) {
  let source;
  function connect() {
    source?.close();
    if (signal.aborted || document.hidden) return;
    source = new EventSource(apiUrl(path));
    source.onopen = onOpen;
    source.onmessage = (message) => onMessage(JSON.parse(message.data));
    // It retries a broken connection by itself, but not an error from a proxy.
    source.onerror = () =>
      source.readyState === EventSource.CLOSED && setTimeout(connect, RETRY_MS);
  }
  document.addEventListener("visibilitychange", connect, { signal });
  signal.addEventListener("abort", connect);
  connect();
}

// Runs now, and then again and again while its page is open and in sight. While that fails, the
// page says that it is out of date.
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
