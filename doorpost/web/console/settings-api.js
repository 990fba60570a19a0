// Reads and changes the site's settings. A name is such as "timezone" or "cameras.front".
import { get, send } from "./api.js";

const pathOf = (name) => `settings/${encodeURIComponent(name)}`;

export const loadSettings = () => get("settings");

// `version` is the one that the user saw, or 0 for a new setting. `since` dates a rule of pay.
export const saveSetting = (name, value, version, since) =>
  send("PUT", pathOf(name), { value, version, since });

export const removeSetting = (name, version) =>
  send("DELETE", pathOf(name), undefined, { version });
