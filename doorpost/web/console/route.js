// Where the user is: #/PAGE/ARGUMENT?PARAMETERS. Back, and a copied link, return to the same view.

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

// Changes the address without drawing the page again.
export function setRouteParams(parameters) {
  const { key, argument, ...before } = currentRoute();
  history.replaceState(null, "", linkTo(key, argument, { ...before, ...parameters }));
}

export const redrawPage = () => dispatchEvent(new Event("hashchange"));
