// Shows one person's photos, and adds new ones from files or from the browser's camera.
import { apiUrl, get, personPath, send } from "../../api.js";
import { box, button, card, emptyState, h, notice, setChildren } from "../../dom.js";
import { capitalise, personLink } from "../../format.js";
import { openDialog } from "../../forms.js";

const ACCEPTED_TEXTS = { enrolled: "was added", unchanged: "is already one of their photos" };
const OVERRIDE_LABELS = { allow_lookalike: "They are twins", allow_mismatch: "It is them" };
// Phones and editors save these files beside a photo, such as the video of a Live Photo, so an
// upload skips them. A test checks that the endings match the engine's COMPANION list.
const COMPANION =
  /\.(mov|mp4|m4v|mp|3gp|lrv|thm|wav|aae|xmp|json|xml|plist|yml|pp3|dop|jpg_original)$/i;
const SYSTEM_FILE = /^\._|^(\.DS_Store|(eh)?thumbs\.db|(desktop|picasa)\.ini)$/i;

async function takePhoto(onFiles) {
  if (!navigator.mediaDevices)
    throw new Error(
      "The browser allows its camera only on an https:// address. " +
        "Choose a file instead, or ask your installer to set up HTTPS.",
    );
  const constraints = { video: { width: 1280, facingMode: "user" } };
  const stream = await navigator.mediaDevices.getUserMedia(constraints).catch((cause) => {
    const advice = "Check that it is connected, and that your browser lets this page use it.";
    throw new Error(`The camera did not start (${cause.message}). ${advice}`, { cause });
  });
  const video = h("video", { autoplay: true, playsinline: true });
  Object.assign(video, { srcObject: stream, muted: true });
  const help = h("p", { class: "quiet" }, "Face the camera, in even light.");
  const dialog = openDialog("Take a photo", [video, help], "Take it", async () => {
    const canvas = h("canvas", { width: video.videoWidth, height: video.videoHeight });
    canvas.getContext("2d").drawImage(video, 0, 0);
    const picture = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.95));
    if (!picture)
      throw new Error("The camera has not started yet. Wait for the picture, then try again.");
    onFiles([new File([picture], "The camera's photo")]);
  });
  dialog.addEventListener("close", () => stream.getTracks().forEach((track) => track.stop()));
}

export function dropZone(onFiles) {
  const picker = h("input", {
    type: "file",
    multiple: true,
    accept: "image/*,.heic,.heif,.dng,.jp2,.pdf",
    hidden: true,
  });
  picker.addEventListener("change", () => {
    onFiles([...picker.files]);
    picker.value = "";
  });
  const buttons = [
    button("Choose files", () => picker.click()),
    button("Use the camera", () => takePhoto(onFiles)),
  ];
  const zone = box(
    "drop",
    h("p", { class: "quiet" }, "Drop photos here"),
    box("row", buttons),
    picker,
  );
  for (const type of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type === "drop") onFiles([...event.dataTransfer.files]);
    });
  }
  return zone;
}

async function refusalReason({ reason, override, resembles }) {
  if (resembles)
    return [
      "It looks like ",
      personLink(await get(personPath(resembles))),
      ", who is enrolled already",
    ];
  return override === "allow_mismatch"
    ? "It does not look like their other photos"
    : capitalise(reason.replace(/\.$/, ""));
}

// A drop zone, and a line for each file that says how it fared. `onChanged` runs after uploads.
export function photoUploader(person, onChanged) {
  const path = `${personPath(person.person_id)}/photos`;
  const results = h("div", { class: "stack", role: "status" });

  async function upload(file, query) {
    const outcome = await send("POST", path, file, query).catch((error) => ({
      reason: error.message,
    }));
    if (!outcome.reason) return notice(`${file.name} ${ACCEPTED_TEXTS[outcome.status]}.`, "good");
    const uploadAnyway = async () => {
      refusal.replaceWith(await upload(file, { ...query, [outcome.override]: true }));
      await onChanged?.();
    };
    const overrideButton =
      OVERRIDE_LABELS[outcome.override] &&
      button(OVERRIDE_LABELS[outcome.override], uploadAnyway, "small");
    const refusal = notice(
      [`${file.name} was not added. `, await refusalReason(outcome), ". ", overrideButton],
      "bad",
    );
    return refusal;
  }

  // Resolves to whether none was refused.
  async function uploadAll(chosenFiles) {
    const pictures = chosenFiles.filter(
      ({ name }) => !COMPANION.test(name) && !SYSTEM_FILE.test(name),
    );
    // If that leaves nothing, send the files anyway, so that the user sees why they are refused.
    const files = pictures.length ? pictures : chosenFiles;
    const lines = files.map((file) => notice(`Checking ${file.name}…`, "plain"));
    results.replaceChildren(...lines);
    for (const [index, file] of files.entries()) lines[index].replaceWith(await upload(file));
    await onChanged?.();
    return !results.querySelector(".bad");
  }

  return { elements: [dropZone(uploadAll), results], uploadAll };
}

// `onChanged` gets the person's new record, since a photo also brings back someone who is retired.
export function photosCard(person, onChanged) {
  const path = personPath(person.person_id);
  const grid = box("stack");

  async function redraw() {
    const changed = await get(path);
    draw(changed);
    onChanged(changed);
  }

  function tile(id, index) {
    const remove = () => send("DELETE", `${path}/photos/${id}`).then(redraw);
    return box(
      "stack",
      h("img", { src: apiUrl(`${path}/photos/${id}`), alt: `Photo ${index + 1}` }),
      button("Delete", () => openDialog("Delete this photo?", [], "Delete", remove), "small"),
    );
  }

  function draw({ photo_ids: ids }) {
    setChildren(
      grid,
      ids.length
        ? box("photos", ids.map(tile))
        : emptyState("Add a photo, so that the cameras can recognise them."),
    );
  }

  draw(person);
  return card("Photos", grid, photoUploader(person, redraw).elements);
}
