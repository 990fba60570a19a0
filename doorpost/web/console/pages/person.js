// One person: their record, their photos, and ending either.
import { get, may, personPath, send, url } from "../api.js";
import { ask, box, button, card, choice, empty, facts, field, fill, h, heading, notice, reload } from "../dom.js";
import { nameOf, sentence } from "../words.js";

const OVERRIDES = { "--allow-lookalike": "They are twins", "--allow-mismatch": "It is them" };
const items = (text) => text.split(",").map((each) => each.trim()).filter(Boolean);

export async function edit(known) {
  const { shifts } = await get("people", { limit: 1 });
  const input = (label, name, type) => field(label, name, { type, value: [known?.[name] ?? ""].flat().join(", ") });
  const shiftNames = [...new Set([...shifts, known?.shift].filter(Boolean))];
  const fields = [
    !known && field("Id", "id", { required: true, maxlength: 128 }),
    input("Name", "name"),
    input("Department", "department"),
    choice("Shift", "shift", { "": "None", ...Object.fromEntries(shiftNames.map((name) => [name, name])) }, known?.shift),
    input("Groups, with commas between", "groups"),
    input("Sites, with commas between", "sites"),
    input("Consent given on", "consent_date", "date"),
    input("Valid from", "valid_from", "date"),
    input("Valid until", "valid_until", "date"),
  ];
  ask(known ? `Edit ${nameOf(known)}` : "Add a person", box("pairs", fields), "Save", async ({ id, groups, sites, ...rest }) => {
    const path = personPath(known?.person_id ?? id.trim());
    if (!known && (await get(path).catch(() => null))) throw new Error("Someone has this id already.");
    const values = Object.fromEntries(Object.entries(rest).map(([key, value]) => [key, value || null]));
    await send("PATCH", path, { ...values, groups: items(groups), sites: items(sites) });
    if (known) reload();
    else location.hash = `#/${path}`;
  });
}

async function takePhoto(use) {
  if (!navigator.mediaDevices) throw new Error("A browser lends its camera only to a page on HTTPS.");
  const stream = await navigator.mediaDevices.getUserMedia({ video: { width: 1280, facingMode: "user" } });
  const video = Object.assign(h("video", { autoplay: true, playsinline: true }), { srcObject: stream, muted: true });
  const dialog = ask("Take a photo", [video, h("p", { class: "quiet" }, "Face the camera, in even light.")], "Take it", async () => {
    const canvas = h("canvas", { width: video.videoWidth, height: video.videoHeight });
    canvas.getContext("2d").drawImage(video, 0, 0);
    const picture = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.95));
    if (!picture) throw new Error("The camera has not started yet.");
    use([new File([picture], "The camera's photo")]);
  });
  dialog.addEventListener("close", () => stream.getTracks().forEach((track) => track.stop()));
}

function photos(known) {
  const [path, grid, results] = [personPath(known.person_id), box("stack"), h("div", { class: "stack", role: "status" })];
  const redraw = async () => draw(await get(path));
  function draw({ photo_ids: ids }) {
    const remove = (id) => ask("Delete this photo?", [], "Delete", () => send("DELETE", `${path}/photos/${id}`).then(redraw));
    const tiles = ids.map((id, index) => box("stack", h("img", { src: url(`${path}/photos/${id}`), alt: `Photo ${index + 1}` }), button("Delete", () => remove(id), "small")));
    fill(grid, ids.length ? box("photos", tiles) : empty("Without a photo they are not recognised."));
  }
  async function upload(files, query) {
    results.replaceChildren();
    for (const file of files) {
      const outcome = await send("POST", `${path}/photos`, file, query).catch((error) => ({ reason: error.message }));
      const option = Object.keys(OVERRIDES).find((each) => outcome.reason?.endsWith(each));
      const again = option && button(OVERRIDES[option], () => upload([file], { ...query, [option.slice(2).replace("-", "_")]: true }), "small");
      const reason = option ? outcome.reason.slice(0, outcome.reason.lastIndexOf(";")) : outcome.reason;
      results.append(reason ? notice([`${file.name} is refused. ${sentence(reason)}. `, again], "bad") : notice(`${file.name} is ${outcome.status}.`, "good"));
    }
    await redraw();
  }
  const picker = h("input", { type: "file", multiple: true, accept: "image/*,.heic", hidden: true, onchange: () => upload([...picker.files]) });
  const over = (is) => (event) => { event.preventDefault(); drop.classList.toggle("over", is); };
  const ondrop = (event) => { over(false)(event); upload([...event.dataTransfer.files]); };
  const drop = h("div", { class: "drop", ondragover: over(true), ondragleave: over(false), ondrop },
    h("p", { class: "quiet" }, "Drop photos here"),
    box("row", button("Choose files", () => picker.click()), button("Use the camera", () => takePhoto(upload))), picker);
  draw(known);
  return card("Photos", grid, drop, results);
}

function ending(known) {
  const path = personPath(known.person_id);
  const retire = () => ask(`Retire ${nameOf(known)}?`, h("p", null, "Their photos are deleted. Their attendance stays."), "Retire",
    () => send("POST", `${path}/retirement`).then(reload));
  const warning = [h("p", null, "Their photos, record and attendance are deleted for good."), field(`Type ${known.person_id} to confirm`, "id", { required: true })];
  const erase = () => ask(`Erase ${nameOf(known)}?`, warning, "Erase", async ({ id }) => {
    if (id.trim() !== known.person_id) throw new Error("That is not their id.");
    const receipt = await send("DELETE", path);
    location.hash = "#/people";
    ask("Erased", [h("p", null, "Not reached:"), receipt.not_reached.map((text) => notice(text, "plain"))], "Close");
  });
  const adminOnly = may("admin") && [h("a", { class: "button", href: url(`${path}/export`) }, "Export their data"), button("Erase", erase, "danger")];
  return box("row", button("Retire", retire), adminOnly);
}

export async function person(signal, id) {
  const known = await get(personPath(id));
  const record = facts({
    Id: known.person_id,
    Department: known.department,
    Shift: known.shift,
    Groups: known.groups.join(", "),
    Sites: known.sites.join(", "),
    "Consent given": known.consent_date,
    "Valid from": known.valid_from,
    "Valid until": known.valid_until,
  });
  const days = h("a", { class: "button", href: `#/attendance/${encodeURIComponent(id)}` }, "Attendance");
  return [
    heading(nameOf(known), h("a", { href: "#/people" }, "All people"), days, may("operator") && button("Edit", () => edit(known), "primary")),
    box("columns", card("Record", record, may("operator") && ending(known)), may("operator") && photos(known)),
  ];
}
