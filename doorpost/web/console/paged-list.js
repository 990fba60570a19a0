// A list with a search box, filters and pages. The address holds their state.
import { box, fill, h } from "./dom.js";
import { place, remember } from "./route.js";

const TYPING_MS = 200;

function pager(offset, size, total, go) {
  const step = (label, to) =>
    h("button", { class: "small", disabled: to < 0 || to >= total, onclick: () => go(to) }, label);
  const shown = `${offset + 1}–${Math.min(offset + size, total)} of ${total.toLocaleString()}`;
  const steps = [step("Previous", offset - size), step("Next", offset + size)];
  return total > size && box("row end", h("small", null, shown), steps);
}

// `load` gets { q, offset, limit } and gives { total, content }, and may add `shown`, to be
// called unless a later answer has overtaken it.
export function listing(limit, load, signal) {
  const results = box("stack");
  let latest = 0;
  let timer;

  async function draw() {
    const turn = ++latest;
    const { q, offset: text } = place();
    const offset = Number(text) || 0;
    const { total, content, shown } = await load({ q, offset, limit });
    if (turn !== latest || signal.aborted) return;
    if (offset && offset >= total) return change({});
    shown?.();
    fill(
      results,
      content,
      pager(offset, limit, total, (to) => change({ offset: to })),
    );
  }

  function change(parameters) {
    if (signal.aborted) return;
    remember({ offset: 0, ...parameters });
    return draw();
  }

  const searchLabel = "Search by name, id or department";
  const search = h("input", {
    type: "search",
    class: "grow",
    value: place().q,
    placeholder: searchLabel,
    "aria-label": searchLabel,
    oninput() {
      clearTimeout(timer);
      timer = setTimeout(() => change({ q: search.value }), TYPING_MS);
    },
  });

  function filter(label, name, options) {
    const items = options.map(([value, text]) =>
      h("option", { value, selected: value === place()[name] }, text),
    );
    const onchange = (event) => change({ [name]: event.target.value });
    return h("select", { "aria-label": label, onchange }, items);
  }

  const departments = (names) =>
    names.length > 0 &&
    filter("Department", "department", [["", "All departments"], ...names.map((n) => [n, n])]);

  return { search, results, draw, change, filter, departments };
}
