// The URL holds all that the page shows: the board in its path, and in its
// fragment the view, the search (q), the graph's centre (around) and the open task.

const boardPath = /\/b\/([^/]+)\/[^/]*$/.exec(location.pathname);

export const boardName = boardPath?.[1] ?? "default";

export function boardHref(name) {
  const root = boardPath ? "../../" : "./";
  return name === "default" ? root : `${root}b/${encodeURIComponent(name)}/`;
}

export const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Links to the present route with some parts changed. An empty part is removed. */
export function href(changes) {
  const parts = Object.entries({ ...route(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(parts)}`;
}

export function go(changes, { replace = false } = {}) {
  location[replace ? "replace" : "assign"](href(changes));
}
