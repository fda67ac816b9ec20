// The machines that publish to a hub. One that is offline may still have agents at work.
import { moment, visible } from "../lib/format.js";
import { Store, useStore } from "../lib/store.js";
import { html } from "../lib/ui.js";
import { Empty } from "../parts/notices.js";

/** Each is `{id, label, isOnline, since_ms}`. */
export const machines = new Store([]);

export function Machines() {
  const all = useStore(machines);
  if (!all.length) return null;
  return html`<ul class="machines" aria-label="Machines">
    ${all.map(
      ({ id, label, isOnline, since_ms }) =>
        html`<li key=${id} class="tag ${isOnline ? "machine" : "error"}">
          ${visible(label)}${isOnline ? "" : ` is offline, since ${moment(since_ms)}`}
        </li>`,
    )}
  </ul>`;
}

export function Offline({ machines, children }) {
  const who = machines.length === 1 ? `${visible(machines[0].label)} is` : `${machines.length} machines are`;
  return html`<${Empty} icon="fleet" title="${who} offline">
    <p>Agents there may still be at work. Their sessions show again when the link is back.</p>
    ${children}
  <//>`;
}
