// A passing message about something that the user has just done.
import { sentence } from "../lib/format.js";
import { connections } from "../lib/hooks.js";
import { Store, useStore } from "../lib/store.js";
import { html } from "../lib/ui.js";
import { Icon } from "./icon.js";

const SHOWN_MS = 8000;
const latest = new Store(null);

export function toast(text) {
  const message = { text };
  latest.set(message);
  setTimeout(() => latest.value === message && latest.set(null), SHOWN_MS);
}

/** A warning or a failure stays until it is dismissed. */
export const toastWarning = (text) => latest.set({ text, tone: "error" });
export const toastFailure = (error) => latest.set({ text: error.message, tone: "error", isOutage: error.status === 0 });

connections.subscribe(() => latest.value?.isOutage && latest.set(null));

export function Toast() {
  const message = useStore(latest);
  return html`<div class="toasts" role="status">
    ${message &&
    html`<div class="toast ${message.tone ?? ""}">
      <span>${sentence(message.text)}</span>
      <button class="quiet" aria-label="Dismiss" onClick=${() => latest.set(null)}>
        <${Icon} name="close" />
      </button>
    </div>`}
  </div>`;
}
