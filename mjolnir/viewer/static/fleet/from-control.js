// The fleet as the control API streams it.
import { connections } from "../lib/hooks.js";
import { Store } from "../lib/store.js";
import { events, isVisible, keepConnected } from "../lib/stream.js";

// A browser opens only six connections to a host, so just one hidden tab keeps its count current.
const isWanted = new Store(isVisible.value);
let isOnDuty = false;
isVisible.subscribe((is) => isWanted.set(is || isOnDuty));
navigator.locks?.request("fleet", () => new Promise(() => isWanted.set((isOnDuty = true))));

/** Keeps the store's `{members, isOffline}` current. Returns the function that stops. */
export function followControl(fleet, consentChanged) {
  async function connect(signal) {
    let [known, consent] = [null, null];
    for await (const { event, data } of events("/fleet/stream", signal)) {
      if (event !== "fleet") continue;
      const isFirst = !known;
      const changed = new Map(data.sessions.map((member) => [member.id, member]));
      known = new Map(data.order.map((id) => [id, changed.get(id) ?? known.get(id)]));
      fleet.set({ members: [...known.values()], quotaVersion: data.quota_version, isOffline: false });
      if (consent !== data.consent_version) consentChanged();
      consent = data.consent_version;
      if (isFirst) connections.set(connections.value + 1);
    }
  }
  return keepConnected(connect, () => fleet.set({ ...fleet.value, isOffline: true }), isWanted);
}
