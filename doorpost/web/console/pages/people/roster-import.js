// Imports a roster in two steps: a dry run shows the changes, and then the user confirms them.
import { send } from "../../api.js";
import { badge, box, h, notice, setChildren, table, toast } from "../../dom.js";
import { countOf } from "../../format.js";
import { inputField, openDialog, selectField } from "../../forms.js";
import { debounced, pager } from "../../paged-list.js";
import { redrawPage } from "../../route.js";
import { rowsFound } from "../../search.js";

const PAGE_SIZE = 50;
const MAX_FILE_MB = 50;
const DATE_ORDERS = { "": "Work it out from the file", dmy: "1 February", mdy: "2 January" };
const COLUMNS = { id: "Id", name: "Name", department: "Department", shift: "Shift" };
// What can become of a row, in the order of the preview.
const OUTCOMES = {
  face: ["Photos deleted", "bad"],
  refused: ["Left out", "warn"],
  changed: ["Changed", "plain"],
  added: ["Added", "good"],
};

const outcomeOf = (row) => (row.deletes_face ? "face" : row.status);

function changeRow(row) {
  const texts = row.status === "refused" ? ["This id was erased"] : row.sentences;
  const lines = texts.map((text) => h("span", null, text));
  return [row.person_id, row.name, badge(...OUTCOMES[outcomeOf(row)]), box("lines", lines)];
}

function changeList(people) {
  const rows = Object.keys(OUTCOMES).flatMap((key) =>
    people.filter((row) => outcomeOf(row) === key),
  );
  const results = box("stack roster-changes");
  const search = h("input", {
    type: "search",
    placeholder: "Search the changes",
    "aria-label": "Search the changes",
    hidden: rows.length <= PAGE_SIZE,
    oninput: debounced(() => show(0)),
    // It would submit the form, and so import.
    onkeydown: (event) => event.key === "Enter" && event.preventDefault(),
  });
  function show(offset) {
    const found = rowsFound(rows, search.value, ["person_id", "name", "sentences"]);
    const shown = found.slice(offset, offset + PAGE_SIZE).map(changeRow);
    setChildren(
      results,
      pager(offset, PAGE_SIZE, found.length, show),
      table(["Id", "Name", "Would be", "Changes"], shown, "No change matches the search."),
    );
  }
  show(0);
  return rows.length > 0 && [search, results];
}

function warnings(people, remarks) {
  const count = (outcome) => people.filter((row) => outcomeOf(row) === outcome).length;
  const some = (outcome) => countOf(count(outcome), "person", "people");
  return [
    count("face") > 0 && notice(`This deletes the photos of ${some("face")} for good.`, "bad"),
    count("refused") > 0 &&
      notice(
        `It leaves out ${some("refused")} whose id was erased. ` +
          `To use such an id again, choose "Add a person".`,
        "warn",
      ),
    remarks.map((text) => notice(text, "warn")),
  ];
}

function reviewImport(file, options, { people, remarks }) {
  const count = (test) => people.filter(test).length;
  const changing = count((row) => ["added", "changed"].includes(row.status));
  const faces = count((row) => row.deletes_face);
  const summary =
    `${changing.toLocaleString()} of ${countOf(people.length, "person", "people")} would change. ` +
    `People with no photo yet: ${count((row) => !row.has_photo).toLocaleString()}.`;
  const content = [
    // A dialog scrolls to its first control, which may lie far below the warnings.
    h(
      "div",
      { class: "stack roster-summary", tabindex: -1, autofocus: true },
      warnings(people, remarks),
      h("p", null, summary),
    ),
    changeList(people),
    faces > 0 &&
      inputField(
        `Faces that will be deleted for good: ${faces}. Type that number to confirm`,
        "faces",
        { required: true, inputmode: "numeric" },
      ),
  ];
  const dialog = openDialog("Import this roster?", content, "Import", async (typed) => {
    if (faces > 0 && typed.faces.trim() !== String(faces))
      throw new Error("That is not the number of faces. Type it exactly as shown above.");
    await send("POST", "roster", file, { ...options, allow_deleting_faces: faces > 0 });
    redrawPage();
    toast("The roster is imported.");
  });
  dialog.classList.add("large");
  dialog.scrollTop = 0;
}

async function check({ file, date_order, since, ...typed }, _, signal) {
  if (file.size > MAX_FILE_MB * 1e6)
    throw new Error(`A roster may have up to ${MAX_FILE_MB} MB. Split the file.`);
  const column = Object.entries(typed)
    .filter(([, text]) => text.trim())
    .map((pair) => pair.join("="));
  const options = { date_order, since, column };
  // A copy, so that what is imported is what was shown, even if the file is saved again.
  const content = await file.arrayBuffer().catch((cause) => {
    throw new Error("The file has changed or moved. Choose it again.", { cause });
  });
  const copy = new Blob([content]);
  reviewImport(
    copy,
    options,
    await send("POST", "roster", copy, { ...options, dry_run: true }, signal),
  );
}

export function importRoster() {
  const headings = Object.entries(COLUMNS).map(([key, label]) => inputField(label, key));
  const fields = [
    h(
      "p",
      { class: "quiet" },
      "Choose your staff list, as a CSV or Excel (.xlsx) file. " +
        "You will see the changes before they are made.",
    ),
    inputField("File", "file", { type: "file", required: true }),
    box(
      "pairs",
      selectField("In this file, the date 01/02 means", "date_order", DATE_ORDERS),
      inputField("Start date, if not today", "since", { type: "date" }),
    ),
    h(
      "details",
      null,
      h("summary", null, "Choose columns by their headings"),
      box("pairs", headings),
    ),
  ];
  openDialog("Import a roster", fields, "Check", check, { cancellable: true });
}
