// The reasons why the screen may be out of date. Each source of news, such as a poll or a stream,
// marks itself as stale, and as fresh again.

const OVERDUE = "Its updates are not arriving. It keeps trying.";
const reasons = new Map();

// Sends "stale" when the reasons change, "answer" whenever Doorpost has answered a heartbeat,
// "back" when that ends an outage, and "user" when another tab has changed who is signed in.
export const contact = new EventTarget();
export const announce = (type) => contact.dispatchEvent(new Event(type));

export const staleReasons = () => [...reasons.values()];

// `sinceMs` is the time of the last news. A source that is stale already keeps its time.
export function markStale(source, { sinceMs, ...reason }) {
  reasons.set(source, { ...reason, sinceMs: reasons.get(source)?.sinceMs ?? sinceMs });
  announce("stale");
}

export const markFresh = (source) => reasons.delete(source) && announce("stale");

// A source that lasts until `signal` aborts. Once news is expected, it is stale unless that arrives
// in time.
export function newsSource(signal) {
  let deadline = null;
  const source = {
    expect(withinMs, sinceMs = Date.now()) {
      if (!reasons.has(source))
        deadline ??= setTimeout(() => source.failed(OVERDUE, sinceMs), withinMs);
    },
    arrived() {
      stopWaiting();
      markFresh(source);
    },
    failed(cause, sinceMs) {
      stopWaiting();
      if (!signal.aborted) markStale(source, { sinceMs, cause });
    },
  };
  function stopWaiting() {
    clearTimeout(deadline);
    deadline = null;
  }
  signal.addEventListener("abort", source.arrived);
  return source;
}
