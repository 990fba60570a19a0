// Says where shifts, types of leave and pay rules are changed, with a link for those who may.
import { mayActForEveryone } from "../../api.js";
import { h } from "../../dom.js";
import { linkTo } from "../../route.js";

// `task` completes "You can …", as in "add a shift".
export const settingsHint = (task) =>
  mayActForEveryone()
    ? [`You can ${task} in `, h("a", { href: linkTo("settings", "shifts") }, "Settings"), "."]
    : `An admin can ${task} in Settings.`;
