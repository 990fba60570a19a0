// A list with a search box, filters and pages. It keeps their state in the URL, so that Back and a
// copied link restore them.
import { box, button, h, notice, setChildren, whileBusy } from "./dom.js";
import { currentRoute, setRouteParams } from "./route.js";

const DEBOUNCE_MS = 200;

// Calls `job` once the user has paused in typing.
export function debounced(job) {
  let timer;
  return (...values) => {
    clearTimeout(timer);
    timer = setTimeout(job, DEBOUNCE_MS, ...values);
  };
}

export function pager(offset, size, total, goTo) {
  const pageButton = (label, to) =>
    h(
      "button",
      { type: "button", class: "small", disabled: to < 0 || to >= total, onclick: () => goTo(to) },
      label,
    );
  const [first, last] = [offset + 1, Math.min(offset + size, total)];
  const range = `${first.toLocaleString()}–${last.toLocaleString()} of ${total.toLocaleString()}`;
  const buttons = [pageButton("Previous", offset - size), pageButton("Next", offset + size)];
  return total > size && box("row end", h("small", null, range), buttons);
}

// `load` takes { q, offset, limit } and returns { total, content, onShown }. The list ignores a
// result if a newer request has started, so `load` can put side effects in the optional `onShown`.
export function pagedList(limit, load, signal, searchLabel = "Search by name, id or department") {
  const results = box("stack");
  let latestRequest = 0;

  async function draw() {
    const request = ++latestRequest;
    const { q, offset: text } = currentRoute();
    const offset = Number(text) || 0;
    const { total, content, onShown } = await load({ q, offset, limit });
    if (request !== latestRequest || signal.aborted) return;
    // The list has shrunk and this page no longer exists, so go to the first one.
    if (offset && offset >= total) return change({});
    onShown?.();
    setChildren(
      results,
      content,
      pager(offset, limit, total, (to) => change({ offset: to })),
    );
  }

  function change(parameters) {
    if (signal.aborted) return;
    setRouteParams({ offset: 0, ...parameters });
    const request = latestRequest + 1;
    // The rows at hand are those of the filters before, and must not stay under the new ones.
    return whileBusy(results, draw).catch((error) => {
      if (request !== latestRequest) return;
      const retry = button("Try again", () => change(parameters));
      setChildren(results, notice(error.message, "bad"), box("row", retry));
    });
  }

  const search = h("input", {
    type: "search",
    class: "grow",
    value: currentRoute().q,
    placeholder: searchLabel,
    "aria-label": searchLabel,
    oninput: debounced(() => change({ q: search.value })),
  });

  function filter(label, name, options) {
    const items = options.map(([value, text]) =>
      h("option", { value, selected: value === currentRoute()[name] }, text),
    );
    const onchange = (event) => change({ [name]: event.target.value });
    return h("select", { "aria-label": label, onchange }, items);
  }

  // The URL may name what this month lacks. It is offered too, so that no filter works unseen.
  function nameFilter(label, name, allText, names) {
    const all = [...new Set([...names, currentRoute()[name]])].filter(Boolean);
    return (
      all.length > 0 && filter(label, name, [["", allText], ...all.map((each) => [each, each])])
    );
  }
  const departmentFilter = (names) =>
    nameFilter("Department", "department", "All departments", names);
  const siteFilter = (names) =>
    nameFilter("Site", "site", "All sites", names.length > 1 ? names : []);

  return { search, results, draw, change, filter, departmentFilter, siteFilter };
}
