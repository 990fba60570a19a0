// Signing in: with a password, or with a one-time link.
import { send, session } from "../api.js";
import { box, card, h, notice } from "../dom.js";
import { field, form } from "../forms.js";
import { linkTo, reload } from "../route.js";

export const brand = () => box("brand", h("img", { src: "console/icon.svg", alt: "" }), "Doorpost");

async function useTicket(body) {
  session.me = await send("POST", "session/ticket", body);
  location.replace("#/today");
}

function choosePassword(ticket) {
  const secret = { type: "password", required: true, minlength: 10, autocomplete: "new-password" };
  const fields = [
    field("Password", "password", { ...secret, autofocus: true }),
    field("The same again", "again", secret),
  ];
  return form(fields, "Save and sign in", ({ password, again }) => {
    if (password !== again) throw new Error("The two do not match.");
    return useTicket({ ticket, password });
  });
}

function signIn() {
  const fields = [
    field("Name", "name", {
      required: true,
      autofocus: true,
      autocomplete: "username",
      autocapitalize: "none",
    }),
    field("Password", "password", {
      type: "password",
      required: true,
      autocomplete: "current-password",
    }),
  ];
  return form(fields, "Sign in", async (login) => {
    session.me = await send("POST", "session", login);
    session.trouble = false;
    if (location.hash.startsWith("#/enter")) location.replace("#/today");
    else reload();
  });
}

export async function gate(key, ticket) {
  const refusal =
    key === "enter" ? await useTicket({ ticket }).catch((error) => error.message) : session.trouble;
  const content =
    key === "welcome"
      ? [
          h("h1", null, "Choose your password"),
          h("p", { class: "quiet" }, "Ten characters or more."),
          choosePassword(ticket),
          h("a", { href: linkTo("today") }, "I have a password already"),
        ]
      : [h("h1", null, "Sign in"), refusal && notice(refusal, "bad"), signIn()];
  return h("main", { class: "gate" }, brand(), card(null, content));
}
