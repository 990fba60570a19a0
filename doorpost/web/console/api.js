// The API, as the signed-in user.

export const session = { me: null };
const ROLES = ["viewer", "operator", "admin"];

export const may = (role) => ROLES.indexOf(session.me.role) >= ROLES.indexOf(role);

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// Relative, so that a reverse proxy may serve the console under any path.
export function url(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([key, value]) => [value].flat().map((each) => [key, each]));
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
  const reply = await fetch(url(path, query), { method, headers, body: isFile ? body : JSON.stringify(body) })
    .catch(() => { throw new Refusal(0, "Doorpost cannot be reached."); });
  const answer = await reply.json().catch(() => null);
  if (reply.status === 401 && session.me) {
    session.me = null;
    dispatchEvent(new Event("hashchange"));
  }
  if (!reply.ok) throw new Refusal(reply.status, answer?.detail ?? `Doorpost answered ${reply.status}.`);
  return answer;
}

export const get = (path, query) => send("GET", path, undefined, query);

export const report = async (kind, query) => (await get(`reports/${kind}`, query)).rows;

export function listen(path, signal, onMessage) {
  const source = new EventSource(url(path));
  source.onmessage = (message) => onMessage(JSON.parse(message.data));
  // It retries a broken connection by itself, but not an error from a proxy.
  source.onerror = () => {
    if (source.readyState !== EventSource.CLOSED) return;
    setTimeout(() => signal.aborted || listen(path, signal, onMessage), 5000);
  };
  signal.addEventListener("abort", () => source.close());
}

// Runs now, and then again and again while its page is open and in sight.
export async function repeat(job, seconds, signal) {
  await job();
  const again = async () => {
    if (signal.aborted) return;
    if (!document.hidden) await job().catch((error) => dispatchEvent(new ErrorEvent("error", { error })));
    setTimeout(again, seconds * 1000);
  };
  setTimeout(again, seconds * 1000);
}
