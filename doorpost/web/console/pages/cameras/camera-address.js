// The two dialogs that lead to a camera's stream: finding it, and trying its address and login.
import { send } from "../../api.js";
import { box, button, h, notice } from "../../dom.js";
import { countOf } from "../../format.js";
import { inputField, openDialog, selectField } from "../../forms.js";
import { faultText, Trial } from "./camera-trial.js";

// A web address without a path is the camera's own page, and no stream.
const STREAM_URL = /^(rtsps?:\/\/|https?:\/\/[^/]+\/.|(?!https?:)\w+:\/\/)/i;
const ONVIF_PATH = /\/onvif\/device_service\/?$/i;
const BARE_STREAM = /^[^/]+\/[^/]/;
export const VERBATIM = { autocomplete: "off", autocapitalize: "none", spellcheck: "false" };
const CANCELLABLE = { cancellable: true };

const addButton = (dialog, element) => dialog.querySelector(".row.end").prepend(element);

function loginFields({ username, password }, hasStoredPassword) {
  const passwordField = inputField("Password", "password", {
    type: "password",
    autocomplete: "new-password",
    maxlength: 500,
    placeholder: hasStoredPassword && "Unchanged",
  });
  passwordField.control.value = password ?? "";
  return box(
    "pairs",
    inputField("Username", "username", { ...VERBATIM, maxlength: 500, value: username }),
    passwordField,
  );
}

// Asks for a host and a login, and calls `onFound` with what `openAddressDialog` takes.
export function openFindDialog(onFound, typed = {}) {
  let refused;
  const goOn = ({ host, username, password }, found) =>
    onFound({
      found,
      connection: { url: found ? found.streams[0]?.url : host.trim(), username, password },
      goBack: () => openFindDialog(onFound, { host, username, password }),
    });
  const byMake = button("Choose its make instead", () => {
    dialog.close();
    goOn(Object.fromEntries(new FormData(dialog.querySelector("form"))), refused);
  });
  byMake.hidden = true;
  const address = inputField("Camera's address", "host", {
    ...VERBATIM,
    required: true,
    inputmode: "url",
    placeholder: "192.168.1.64",
    value: typed.host,
    oninput: () => (byMake.hidden = true),
  });
  const fields = [
    address,
    h(
      "small",
      null,
      "The IP address of the camera or its recorder, as your router or the camera's app lists " +
        "it. If you know the full address of its stream, beginning with rtsp://, give that.",
    ),
    loginFields(typed),
    h("small", null, "The login of the camera itself."),
  ];
  async function find(values, _, signal) {
    const host = values.host.trim().replace(ONVIF_PATH, "");
    if (STREAM_URL.test(host)) return goOn(values);
    if (BARE_STREAM.test(host)) return goOn({ ...values, host: `rtsp://${host}` });
    const found = await send("POST", "camera-streams", { ...values, host }, undefined, signal);
    if (!found.fault?.is_about_login) return goOn(values, found);
    refused = { ...found, fault: null };
    byMake.hidden = false;
    throw new Error(faultText(found.fault));
  }
  const dialog = openDialog("Add a camera", fields, "Find the camera", find, CANCELLABLE);
  addButton(dialog, byMake);
}

// Offers the streams that the camera has listed, or else the makes, and fills in the address.
function streamChoice({ streams, makes, fault }, urlInput) {
  const offers = streams.length ? streams : makes;
  const options = Object.fromEntries(offers.map((offer, n) => [`#${n}`, offer.name]));
  const chosen = `#${offers.findIndex((offer) => offer.url === urlInput.value)}`;
  const select = streams.length
    ? selectField("Stream", "offer", options, chosen)
    : selectField("Make", "offer", { "": "Choose…", ...options }, chosen);
  const note = h("small", { role: "status" });
  select.addEventListener("change", ({ target }) => {
    const offer = target.value ? offers[target.value.slice(1)] : { url: "", note: "" };
    [urlInput.value, note.textContent] = [offer.url, offer.note];
  });
  const listed = `The camera lists ${countOf(streams.length, "stream")}.`;
  const advice = streams.length > 1 && " A larger picture shows faces from further away.";
  return [
    fault && notice(faultText(fault), "plain"),
    streams.length > 0 && notice([listed, advice], "good"),
    box("stream-choice", select, note),
  ];
}

// Only an encrypted stream has a certificate.
function certificateFields({ tls_verify, tls_name }) {
  const isChecked = Boolean(tls_verify || tls_name);
  const name = inputField("Name in the certificate, if not its address", "tls_name", {
    ...VERBATIM,
    value: tls_name,
  });
  name.hidden = !isChecked;
  const onchange = ({ target }) => (name.hidden = !target.checked);
  const tick = h("input", { type: "checkbox", name: "tls_verify", checked: isChecked, onchange });
  return box(
    "stack",
    h("label", { class: "checkbox" }, tick, "Check the camera's certificate"),
    h("small", null, "Most cameras sign their own certificate, which fails this check."),
    name,
  );
}

// Closes only once the camera has sent a picture, and then hands the running trial to `onPassed`.
// `saved` is the camera's name, value and `has_password`, unless it is new.
export function openAddressDialog({ connection, found, goBack, saved }, onPassed) {
  const url = inputField("Stream's address", "url", {
    ...VERBATIM,
    required: true,
    inputmode: "url",
    placeholder: "rtsp://192.168.1.64:554/stream1",
    value: connection.url,
  });
  const certificate = certificateFields(connection);
  const fields = [
    found && streamChoice(found, url.control),
    url,
    loginFields(connection, saved?.has_password),
    certificate,
  ];
  async function tryIt(values, _, signal) {
    const isChecked = !certificate.hidden && Boolean(values.tls_verify);
    const tried = {
      url: values.url.trim(),
      username: values.username.trim() || undefined,
      password: values.password || undefined,
      tls_verify: isChecked || undefined,
      tls_name: (isChecked && values.tls_name.trim()) || undefined,
    };
    const trial = new Trial(tried, saved);
    await trial.firstSight(signal);
    onPassed(tried, trial);
  }
  const dialog = openDialog(
    "Connect to the camera",
    fields,
    "Show the picture",
    tryIt,
    CANCELLABLE,
  );
  const back = () => {
    dialog.close();
    goBack();
  };
  if (goBack) addButton(dialog, button("Back", back));
  const showCertificate = () =>
    (certificate.hidden = !/^\s*(rtsps|https):/i.test(url.control.value));
  dialog.addEventListener("input", showCertificate);
  dialog.addEventListener("change", showCertificate);
  showCertificate();
  return dialog;
}
