// The fleet of every machine that publishes to a hub.
import { signedOut } from "../lib/api.js";
import { listen } from "../lib/socket.js";
import { Store } from "../lib/store.js";
import { keepConnected } from "../lib/stream.js";
import { Board } from "./monitor-shapes.js";
import { machines } from "./machines.js";

const REFUSED = 4401;

/** Keeps the store's `{members, isOffline}` current. Returns the function that stops. */
export function followHub(fleet, token) {
  const board = new Board(fleet);
  const known = new Map();

  function note({ daemon_id, daemon_label, status, since }) {
    const isOnline = status === "connected";
    known.set(daemon_id, { id: daemon_id, label: daemon_label || daemon_id, isOnline, since_ms: since * 1000 });
    if (!isOnline) board.drop((member) => member.source === daemon_id);
  }

  function heard(frame) {
    const { source } = frame;
    if (frame.type === "push") return board.take(frame.msg, { source, machine: known.get(source)?.label });
    if (frame.type === "snapshot") {
      board.drop();
      known.clear();
      frame.daemons.forEach(note);
    } else if (frame.type === "daemon_status") note(frame);
    else return;
    machines.set([...known.values()].sort((a, b) => a.label.localeCompare(b.label)));
    board.publish();
  }

  const greet = (send) => send({ type: "hello", protocol_version: 1, role: "client", token });
  const lost = (code) =>
    code === REFUSED ? signedOut.set(true) : fleet.set({ ...fleet.value, isOffline: true });
  return keepConnected((signal) => listen(signal, greet, heard), lost, new Store(true));
}
