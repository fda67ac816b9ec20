// Where the viewer is, kept in the address as `#/page/id/tab?query`.
import { queryString } from "./api.js";
import { Store } from "./store.js";

function current() {
  const url = new URL(`/${location.hash.replace(/^#\/*/, "")}`, "http://viewer");
  const [page = "", id, tab] = url.pathname.slice(1).split("/").map(decoded);
  return { page, id, tab, query: Object.fromEntries(url.searchParams) };
}

function decoded(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

export const route = new Store(current());
addEventListener("hashchange", () => route.set(current()));

export function link(segments, query = {}) {
  return `#/${segments.filter(Boolean).map(encodeURIComponent).join("/")}${queryString(query)}`;
}

export const sessionLink = (id, tab, query) => link(["session", id, tab], query);

export function go(address, { replace = false } = {}) {
  if (replace) location.replace(address);
  else location.assign(address);
}
