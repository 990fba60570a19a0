// The sign-in page. It also handles one-time links: #/welcome/TICKET lets a user choose a password,
// and #/enter/TICKET signs them in directly.
import { send, session } from "../../api.js";
import { box, card, h, notice } from "../../dom.js";
import { form, inputField } from "../../forms.js";
import { linkTo, redrawPage } from "../../route.js";

export const brand = () => box("brand", h("img", { src: "console/icon.svg", alt: "" }), "Doorpost");

async function redeemTicket(body, nextRoute) {
  session.me = await send("POST", "session/ticket", body);
  location.replace(nextRoute);
}

function newPasswordForm(ticket) {
  const passwordAttributes = {
    type: "password",
    required: true,
    minlength: 10,
    autocomplete: "new-password",
  };
  const fields = [
    inputField("Password", "password", { ...passwordAttributes, autofocus: true }),
    inputField("Type it again", "again", passwordAttributes),
  ];
  return form(fields, "Save and sign in", ({ password, again }) => {
    if (password !== again) throw new Error("The two passwords do not match. Type them again.");
    return redeemTicket({ ticket, password }, "#/");
  });
}

function signInForm() {
  const fields = [
    inputField("Name", "name", {
      required: true,
      autofocus: true,
      autocomplete: "username",
      autocapitalize: "none",
    }),
    inputField("Password", "password", {
      type: "password",
      required: true,
      autocomplete: "current-password",
    }),
  ];
  return form(fields, "Sign in", async (login) => {
    session.me = await send("POST", "session", login);
    if (location.hash.startsWith("#/enter")) location.replace("#/today");
    else redrawPage();
  });
}

export async function signInPage(key, ticket) {
  const errorMessage =
    key === "enter" && (await redeemTicket({ ticket }, "#/today").catch((error) => error.message));
  const content =
    key === "welcome"
      ? [
          h("h1", null, "Choose your password"),
          h("p", { class: "quiet" }, "Use ten characters or more."),
          newPasswordForm(ticket),
          h("a", { href: linkTo("today") }, "I have a password already"),
        ]
      : [h("h1", null, "Sign in"), errorMessage && notice(errorMessage, "bad"), signInForm()];
  return h("main", { class: "sign-in" }, brand(), card(null, content));
}

// Stands in until Doorpost has said who is signed in. The banner gives the cause.
export function waitingPage() {
  const text = "The console opens by itself as soon as Doorpost answers.";
  const content = [h("h1", null, "Waiting for Doorpost"), h("p", { class: "quiet" }, text)];
  return h("main", { class: "sign-in" }, brand(), card(null, content));
}
