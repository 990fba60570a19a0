// Form fields that find a person among thousands, and give their id as `person_id`.
import { get } from "../../api.js";
import { box, h } from "../../dom.js";
import { inputField } from "../../forms.js";

const MAX_SHOWN = 50;

const prompt = (text) => h("option", { value: "" }, text);

function option({ person_id, name, department }) {
  const text = [name, person_id, department].filter(Boolean).join(" · ");
  return h("option", { value: person_id }, text);
}

export async function personPicker() {
  const select = h("select", { name: "person_id", required: true, "aria-label": "Person" });
  let latestRequest = 0;
  async function find(q) {
    const request = ++latestRequest;
    // Enter may come before the answer, and must not submit whom the last search found.
    select.replaceChildren(prompt("Searching…"));
    const { total, people } = await get("people", { q, limit: MAX_SHOWN }).catch((error) => {
      if (request === latestRequest) select.replaceChildren(prompt("The search failed"));
      throw error;
    });
    if (request !== latestRequest) return;
    const choose = total > MAX_SHOWN ? `Choose among the first ${MAX_SHOWN}` : "Choose a person";
    const first = total === 1 ? [] : [prompt(total ? choose : "Nobody matches")];
    select.replaceChildren(...first, ...people.map(option));
  }
  await find("");
  const oninput = (event) => find(event.target.value);
  return box(
    "pairs",
    inputField("Search by name or id", null, { type: "search", oninput }),
    h("label", null, "Person", select),
  );
}
