// The fleet as the monitor's port streams it.
import { get } from "../lib/api.js";
import { connections } from "../lib/hooks.js";
import { listen } from "../lib/socket.js";
import { Store } from "../lib/store.js";
import { keepConnected } from "../lib/stream.js";
import { Board } from "./monitor-shapes.js";

/** Keeps the store's `{members, isOffline}` current. Returns the function that stops. */
export function followMonitor(fleet, consentChanged) {
  const board = new Board(fleet);
  async function opened() {
    const { groups } = await get("/sessions");
    board.drop();
    groups.flatMap((group) => group.agents).forEach((session) => board.put(session));
    board.publish();
    consentChanged();
    connections.set(connections.value + 1);
  }
  const heard = (message) =>
    message.type === "permissions_updated" ? consentChanged() : board.take(message);
  const lost = () => fleet.set({ ...fleet.value, isOffline: true });
  return keepConnected((signal) => listen(signal, opened, heard), lost, new Store(true));
}
