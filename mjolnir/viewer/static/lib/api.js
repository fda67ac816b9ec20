// Requests to the listener that served the page.
import { forgetAllBut, remember } from "./local-storage.js";
import { Store } from "./store.js";

/** True once the listener has refused this browser's credentials. */
export const signedOut = new Store(false);

/** A hub's token, or the key that a daemon gave this page. */
export const bearer = new Store(null);

/** Counts the times that the person has signed out, so that what they typed can be dropped. */
export const departures = new Store(0);

/** Leaves nothing of the person's in this browser but their theme. */
export function leave() {
  forgetAllBut("theme");
  bearer.set(null);
  departures.set(departures.value + 1);
  signedOut.set(true);
}

/** `status` is 0 if there was no answer, so the request may or may not have been carried out. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function queryString(values) {
  const given = Object.entries(values).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export async function send(method, url, { body, signal } = {}) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const response = await fetch(url, {
    method,
    signal,
    headers: {
      ...(isJson && { "Content-Type": "application/json" }),
      ...(bearer.value && { Authorization: `Bearer ${bearer.value}` }),
    },
    body: isJson ? JSON.stringify(body) : body,
  }).catch(unanswered);
  const key = response.headers.get("Mj-Page-Key");
  if (key) {
    bearer.set(key);
    remember("page-key", key);
  }
  if (response.ok) return response;
  if (response.status === 401) signedOut.set(true);
  const refusal = await response.json().catch(() => ({}));
  throw new ApiError(response.status, refusal.error ?? `The daemon answered ${response.status}.`);
}

function unanswered() {
  throw new ApiError(0, "The daemon cannot be reached.");
}

export const request = (method, path, options) => send(method, `/api/v1${path}`, options);

export async function call(method, path, body) {
  const text = await (await request(method, path, { body })).text().catch(unanswered);
  return text ? JSON.parse(text) : null;
}

export const get = (path, query = {}) => call("GET", path + queryString(query));
export const post = (path, body = {}) => call("POST", path, body);
export const sessionPath = (id, rest = "") => `/sessions/${encodeURIComponent(id)}${rest}`;

export function saveAs(name, blob) {
  const link = Object.assign(document.createElement("a"), { download: name });
  link.href = URL.createObjectURL(blob);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
