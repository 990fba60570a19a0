// The dialog that adds a person, with a photo from a file or the browser's camera.
import { get, isLimited, personPath, send, session } from "../../api.js";
import { box, h, setChildren } from "../../dom.js";
import { displayName } from "../../format.js";
import { inputField, openDialog } from "../../forms.js";
import { changedFields, detailFields } from "./person-fields.js";
import { dropZone, photoUploader } from "./photos.js";

function preview(file) {
  const src = URL.createObjectURL(file);
  const release = () => URL.revokeObjectURL(src);
  // Doorpost reads more formats than a browser can show.
  const onerror = ({ target }) => {
    release();
    target.remove();
  };
  const image = h("img", { src, alt: "", onload: release, onerror });
  return box("stack", image, h("small", null, file.name));
}

// The person exists by now, so a refused photo gets a dialog that says so, and takes another.
async function addPhotos(person, files, onAdded) {
  const finish = async () => onAdded(await get(personPath(person.person_id)).catch(() => person));
  const uploader = photoUploader(person);
  if (await uploader.uploadAll(files)) return finish();
  const { hash } = location;
  const title = `${displayName(person)} is added, but a photo was refused`;
  const dialog = openDialog(title, uploader.elements, "Done");
  // Following a link in the dialog closes it too.
  dialog.addEventListener("close", () => location.hash === hash && finish());
}

function offerErasedId(personId, addAnew) {
  const explanation = h(
    "p",
    null,
    "Someone with this id was erased. " +
      "You can use the id again, but their old records do not come back.",
  );
  openDialog(`Add ${personId} anew?`, explanation, "Add anew", addAnew);
}

// `onAdded` gets the person's record, whose `photos` may be 0.
export async function openAddPerson(onAdded) {
  const choices = await get("choices");
  let files = [];
  const previews = h("div", { class: "photos", role: "status", hidden: true });
  function choose(chosen) {
    files = chosen;
    previews.hidden = !files.length;
    setChildren(previews, files.map(preview));
  }
  const fields = [
    box(
      "pairs",
      inputField("Name", "name", { maxlength: 500 }),
      inputField("Id", "person_id", {
        required: true,
        maxlength: 128,
        placeholder: "Such as their staff number",
      }),
    ),
    dropZone(choose),
    previews,
    h(
      "details",
      { open: choices.needs_consent || isLimited(session.me) },
      h("summary", null, "Department, shift, consent and more"),
      box("pairs", detailFields(null, choices)),
    ),
  ];
  openDialog("Add a person", fields, "Save", async (_, data) => {
    const body = changedFields(null, data, choices);
    if (!body.person_id) throw new Error("Give them an id, such as their staff number.");
    const add = async (query) =>
      addPhotos(await send("POST", "people", body, query), files, onAdded);
    await add().catch((error) => {
      // The API answers 404 for an id that was erased.
      if (error.status !== 404) throw error;
      offerErasedId(body.person_id, () => add({ allow_erased: true }));
    });
  });
}
