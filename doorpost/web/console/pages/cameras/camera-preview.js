// Shows one camera's live picture in a dialog. Each preview holds a connection open and a browser
// allows only six to a server, so the console shows one camera at a time.
import { subscribe } from "../../api.js";
import { box, notice, setChildren } from "../../dom.js";
import { openDialog } from "../../forms.js";
import { PICTURES_OFF, stateNotice } from "./camera-state.js";
import { livePicture } from "./live-picture.js";

// Opens a wide dialog around what `content` returns. Its signal aborts when the dialog closes.
export function openLiveDialog(title, closeLabel, content) {
  const controller = new AbortController();
  const dialog = openDialog(title, content(controller.signal), closeLabel);
  dialog.classList.add("large");
  dialog.addEventListener("close", () => controller.abort());
}

// Returns a function that takes the newest list of cameras, to say why a picture has stopped.
export function openPreview({ name, site }) {
  const picture = livePicture();
  const state = box("stack");
  openLiveDialog(name, "Stop watching", (signal) => {
    subscribe(`cameras/${encodeURIComponent(name)}/preview`, signal, (frame) =>
      picture.show(frame, site),
    );
    return [state, picture.element];
  });
  return (cameras) => {
    const camera = cameras.find((each) => each.name === name);
    setChildren(
      state,
      camera ? stateNotice(camera) : notice("This camera was removed.", "warn"),
      camera?.status?.preview === false && notice(PICTURES_OFF, "plain"),
    );
  };
}
