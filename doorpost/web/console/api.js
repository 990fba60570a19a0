// Calls Doorpost's API as the signed-in user.
import { announce, contact, markFresh, markStale, newsSource } from "./contact.js";
import { redrawPage } from "./route.js";

// `me` is the signed-in user. It `isKnown` once Doorpost has said who that is, or that nobody is.
export const session = { me: null, isKnown: false };
const HEARTBEAT_MS = 3000;
const PATIENCE_MS = 8000;
const LAST_CHANCE_MS = 2000;
const RETRY_MS = 5000;
const NO_ANSWER = "Doorpost cannot be reached. Check your network, and that it is running.";
const MAYBE_DONE =
  "Doorpost did not answer, so this may or may not have been done. Check before you repeat it.";
const GATEWAY_STATUSES = [502, 503, 504];
const ROLES = ["viewer", "operator", "admin"];

// A role includes the rights of the roles before it.
export const hasRole = (role) => ROLES.indexOf(session.me.role) >= ROLES.indexOf(role);

export const isLimited = (account) => account.departments.length + account.sites.length > 0;

// Closing a month and changing holidays affect everyone, so a limited account may do neither.
export const mayActForEveryone = () => hasRole("operator") && !isLimited(session.me);

// The status is 0 if no answer came from Doorpost itself.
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

export const isOutage = (error) => [0, 503].includes(error.status);

// Returns the response if it is a success, and else throws an ApiError.
async function fetchOnce(url, options) {
  const noAnswer = new ApiError(0, (options.method ?? "GET") === "GET" ? NO_ANSWER : MAYBE_DONE);
  const response = await fetch(url, options).catch(() => Promise.reject(noAnswer));
  if (response.ok) return response;
  const { status } = response;
  const detail = (await response.json().catch(() => null))?.detail;
  // Doorpost gives a reason with each of these, so one without comes from a proxy.
  if (!detail && GATEWAY_STATUSES.includes(status)) throw noAnswer;
  const fallback = `Doorpost failed with error ${status}. Try again, or tell your installer.`;
  throw new ApiError(status, detail ?? fallback);
}

// An answer may be cut off, or be a proxy's page.
const jsonOf = (response) =>
  response.status === 204
    ? null
    : response.json().catch(() => Promise.reject(new ApiError(0, NO_ANSWER)));

// Asks who is signed in. All tabs share one cookie, so another tab may have changed that.
async function refreshSession() {
  const before = session.me;
  const me = await fetchOnce(apiUrl("session"), { signal: AbortSignal.timeout(PATIENCE_MS) })
    .then(jsonOf)
    .catch((error) => (error.status === 401 ? null : Promise.reject(error)));
  const wasKnown = session.isKnown;
  session.isKnown = true;
  // An ended session is left to the user's next step. An answer that a sign-in overtook is old.
  if (!me || session.me?.csrf_token !== before?.csrf_token) return;
  session.me = me;
  if (wasKnown && me.name !== before?.name) announce("user");
}

let lastAnswerMs = Date.now();
let heartbeat = null;
let outage = null;

function onAnswer() {
  const wasLost = outage !== null;
  [outage, lastAnswerMs] = [null, Date.now()];
  if (wasLost) announce("back");
  markFresh(session);
  announce("answer");
}

function onSilence(error) {
  outage = error;
  const cause = `${error.message} This page tries again by itself.`;
  markStale(session, { sinceMs: lastAnswerMs, cause, isOutage: true });
}

// A frozen service refuses nothing, so only a question with a deadline finds it out.
export function checkContact() {
  heartbeat ??= refreshSession()
    .then(onAnswer, onSilence)
    .finally(() => (heartbeat = null));
  return heartbeat;
}

export function startHeartbeat() {
  const beat = () => document.hidden || checkContact();
  setInterval(beat, HEARTBEAT_MS);
  document.addEventListener("visibilitychange", beat);
  return checkContact();
}

// During an outage nothing is sent, since a frozen service would carry it out whenever it wakes.
async function requireContact() {
  const lastChance = new Promise((resolve) => setTimeout(resolve, LAST_CHANCE_MS));
  await Promise.race([checkContact(), lastChance]);
  if (outage) throw outage;
}

// Sends a request as the user whom this tab shows. Doorpost refuses it if the token is not that of
// the cookie, and it is then sent once more only if the new session is the same user's.
export async function request(url, options = {}) {
  const sender = session.me;
  const sendAs = (me) => {
    const headers = { ...options.headers, "X-CSRF-Token": me?.csrf_token ?? "" };
    return fetchOnce(url, { ...options, headers });
  };
  async function resend(error) {
    if (error.status !== 403 || !sender) throw error;
    await refreshSession();
    if (!session.me || session.me.csrf_token === sender.csrf_token) throw error;
    if (session.me.name === sender.name) return sendAs(session.me);
    throw new ApiError(403, `Nothing was done: ${session.me.name} has signed in, in another tab.`);
  }
  if (outage) await requireContact();
  try {
    return await sendAs(sender).catch(resend);
  } catch (error) {
    if (isOutage(error) && !options.signal?.aborted) checkContact();
    // The session has ended, so redrawing brings up the sign-in page.
    if (error.status === 401 && sender && session.me?.csrf_token === sender.csrf_token) {
      session.me = null;
      redrawPage();
    }
    throw error;
  }
}

export async function send(method, path, body, query, signal) {
  const isFile = body instanceof Blob;
  const response = await request(apiUrl(path, query), {
    method,
    headers: { "Content-Type": isFile ? "application/octet-stream" : "application/json" },
    signal,
    body: isFile ? body : JSON.stringify(body),
  });
  return jsonOf(response);
}

export const get = (path, query) => send("GET", path, undefined, query);

export const getReport = async (kind, query) => (await get(`reports/${kind}`, query)).rows;

// Receives server-sent events until `signal` aborts, and disconnects while the tab is hidden.
// `onOpen` runs on every connection, so that the caller can fetch what it missed. While the stream
// stays broken, the page is marked as out of date.
export function subscribe(path, signal, onMessage, onOpen) {
  const news = newsSource(signal);
  let source, retry;
  function connect() {
    source?.close();
    clearTimeout(retry);
    if (signal.aborted || document.hidden) return news.arrived();
    source = new EventSource(apiUrl(path));
    source.onopen = () => Promise.resolve(onOpen?.()).then(news.arrived, connectLater);
    source.onmessage = (message) => onMessage(JSON.parse(message.data));
    source.onerror = () => {
      news.expect(PATIENCE_MS);
      // The browser retries a dropped connection, but gives up after an HTTP error such as a 502.
      if (source.readyState === EventSource.CLOSED) connectLater();
    };
  }
  function connectLater() {
    news.expect(PATIENCE_MS);
    retry = setTimeout(connect, RETRY_MS);
  }
  document.addEventListener("visibilitychange", connect, { signal });
  contact.addEventListener("back", connect, { signal });
  signal.addEventListener("abort", connect);
  connect();
}

const pollingSignals = new WeakSet();
export const isPolling = (signal) => pollingSignals.has(signal);

// Runs `job` now and then at each interval until `signal` aborts, but not while the tab is hidden.
// If the first run fails, this throws. While later runs fail or hang, the page is marked as out of
// date.
export async function poll(job, intervalSeconds, signal) {
  await job();
  pollingSignals.add(signal);
  const news = newsSource(signal);
  const intervalMs = intervalSeconds * 1000;
  let lastMs = Date.now();
  let isRunning = false;
  let timer = setTimeout(tick, intervalMs);
  async function tick() {
    if (signal.aborted || document.hidden || isRunning) return;
    clearTimeout(timer);
    isRunning = true;
    // What a tab shows after an hour in the background is old at once.
    news.expect(
      Date.now() - lastMs > intervalMs + PATIENCE_MS ? LAST_CHANCE_MS : PATIENCE_MS,
      lastMs,
    );
    try {
      await job();
      lastMs = Date.now();
      news.arrived();
    } catch (error) {
      news.failed(error.message, lastMs);
    }
    isRunning = false;
    timer = setTimeout(tick, intervalMs);
  }
  document.addEventListener("visibilitychange", tick, { signal });
  contact.addEventListener("back", tick, { signal });
}
