// A checkbox whose state is kept in the Set `ticked`, so that it outlasts a redraw of its list.
import { h } from "./dom.js";

export function tickBox(ticked, id, label, onChange) {
  function onchange({ target }) {
    // setChildren compares markup, which has the attribute and not the property.
    target.toggleAttribute("checked", target.checked);
    if (target.checked) ticked.add(id);
    else ticked.delete(id);
    onChange();
  }
  const attributes = { type: "checkbox", value: id, "aria-label": label, onchange };
  return h("input", { ...attributes, checked: ticked.has(id) });
}
