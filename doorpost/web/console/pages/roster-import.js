// Imports a roster in two steps: a dry run shows the changes, and then the user confirms them.
import { send } from "../api.js";
import { box, h, notice, table, toast } from "../dom.js";
import { capitalise } from "../format.js";
import { inputField, openDialog, selectField } from "../forms.js";
import { redrawPage } from "../route.js";

const MAX_ROWS_SHOWN = 100;
const DATE_ORDERS = { "": "Work it out from the file", dmy: "1 February", mdy: "2 January" };
const COLUMNS = { id: "Id", name: "Name", department: "Department", shift: "Shift" };

function reviewImport(file, options, { people, remarks }) {
  const changed = people.filter((row) => ["added", "changed"].includes(row.status));
  const erased = people.filter((row) => row.status === "refused").map((row) => row.person_id);
  const changeLine = (change) =>
    h("div", null, capitalise(change.replace(/^\S+/, (key) => `${key.replace("_", " ")}:`)));
  const rows = changed
    .slice(0, MAX_ROWS_SHOWN)
    .map((row) => [row.person_id, row.status, row.changes.map(changeLine)]);
  const withoutPhoto = people.filter((row) => !row.has_photo).length;
  const faces = people.filter((row) => row.deletes_face).length;
  const content = [
    h(
      "p",
      null,
      `${changed.length} of ${people.length} people would change. ` +
        `People with no photo yet: ${withoutPhoto}.`,
    ),
    erased.length > 0 &&
      notice(
        `These ids were erased, so the import leaves them out: ${erased.join(", ")}. ` +
          `To use one again, choose "Add a person".`,
        "warn",
      ),
    remarks.map((text) => notice(text, "warn")),
    table(["Id", "Would be", "Changes"], rows, ""),
    faces > 0 &&
      inputField(
        `Faces that will be deleted for good: ${faces}. Type that number to confirm`,
        "faces",
        { required: true, inputmode: "numeric" },
      ),
  ];
  openDialog("Import this roster?", content, "Import", async (typed) => {
    if (faces > 0 && typed.faces.trim() !== String(faces))
      throw new Error("That is not the number of faces. Type it exactly as shown above.");
    await send("POST", "roster", file, { ...options, allow_deleting_faces: faces > 0 });
    redrawPage();
    toast("The roster is imported.");
  });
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
  openDialog("Import a roster", fields, "Check", async ({ file, date_order, since, ...typed }) => {
    const column = Object.entries(typed)
      .filter(([, text]) => text)
      .map((pair) => pair.join("="));
    const options = { date_order, since, column };
    reviewImport(file, options, await send("POST", "roster", file, { ...options, dry_run: true }));
  });
}
