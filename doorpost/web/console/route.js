// Reads and writes the route in the URL: #/PAGE/ARGUMENT?PARAMETERS. Pages keep their state there,
// so that Back and a copied link return to the same view.

export function currentRoute() {
  const [path, query] = location.hash.slice(2).split("?");
  const [key, argument] = path.split("/");
  // URLSearchParams decodes what decodeURIComponent would refuse, such as a lone %.
  const decoded = argument && new URLSearchParams(`a=${argument}`).get("a");
  return { key, argument: decoded, ...Object.fromEntries(new URLSearchParams(query)) };
}

const nonEmptyParams = (parameters) =>
  new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));

export function linkTo(key, argument, parameters = {}) {
  const query = nonEmptyParams(parameters);
  const path = argument ? `${key}/${encodeURIComponent(argument)}` : key;
  return `#/${path}${query.size ? `?${query}` : ""}`;
}

// Updates the URL's parameters without redrawing the page or adding to the browser's history.
export function setRouteParams(parameters) {
  const { key, argument, ...before } = currentRoute();
  history.replaceState(null, "", linkTo(key, argument, { ...before, ...parameters }));
}

// main.js listens for this event, and draws the current page again with fresh data.
export const redrawPage = () => dispatchEvent(new Event("hashchange"));
