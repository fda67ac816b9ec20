// Saying that there is nothing, that something is on its way, or that it failed.
import { useClock } from "../lib/hooks.js";
import { duration, moment, sentence } from "../lib/format.js";
import { html } from "../lib/ui.js";
import { Icon } from "./icon.js";

export function Empty({ icon, title, children }) {
  return html`<div class="empty">
    <${Icon} name=${icon} />
    <h2>${title}</h2>
    ${children}
  </div>`;
}

/** `tone` is `error`, `waiting`, `ready` or left out. */
export function Notice({ tone = "", action, children }) {
  return html`<div class="notice ${tone}" role=${tone === "error" ? "alert" : "status"}>
    <div>${children}</div>
    ${action}
  </div>`;
}

export function Problem({ error, action }) {
  if (!error) return null;
  return html`<${Notice} tone="error" action=${action}>${sentence(error.message ?? error)}<//>`;
}

export const Loading = () => html`<p class="loading" role="status">Loading…</p>`;

/** Shows what `useLoad` gave, through the function that is its child. */
export function Loaded({ from, children }) {
  if (!from.isCurrent) return html`<${Loading} />`;
  if (!from.error) return children(from.value);
  const retry = html`<button onClick=${from.reload}>Try again</button>`;
  return html`<${Problem} error=${from.error} action=${retry} />`;
}

export function Ago({ at }) {
  const text = useClock((now) => (now - at < 60_000 ? "now" : duration((now - at) / 1000, 1)));
  return html`<time title=${moment(at)}>${text}</time>`;
}
