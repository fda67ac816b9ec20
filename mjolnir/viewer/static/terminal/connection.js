// Keeping a screen attached to a session's terminal.
import { bearer, queryString, sessionPath } from "../lib/api.js";
import { Store } from "../lib/store.js";

const RETRY_MS = 1000;
const PIECE_BYTES = 2 ** 16;
// A browser cannot slow a WebSocket down. So a screen this far behind lets go, and attaches again.
const BACKLOG_BYTES = 2 ** 22;
const RESET = "\x1bc";

/** Its value is `{}` while it connects, `{ isOpen }`, `{ exit_status }` or `{ error, is_temporary }`. */
export class Connection extends Store {
  #socket;

  constructor(sessionId, screen, signal) {
    super({});
    Object.assign(this, { sessionId, screen, signal });
    screen.onResize(() => this.#send(JSON.stringify(this.#size)));
    signal.addEventListener("abort", () => this.#socket?.close());
  }

  async attach() {
    this.set({});
    while (!this.signal.aborted) {
      const ending = await this.#follow();
      if (this.signal.aborted) return;
      this.set(ending);
      if (!ending.is_temporary) return;
      await new Promise((resolve) => this.screen.write("", () => setTimeout(resolve, RETRY_MS)));
    }
  }

  type(bytes) {
    for (let start = 0; start < bytes.length; start += PIECE_BYTES) this.#send(bytes.subarray(start, start + PIECE_BYTES));
  }

  get #size() {
    return { rows: this.screen.rows, columns: this.screen.cols };
  }

  #send(message) {
    if (this.value.isOpen && this.#socket.readyState === WebSocket.OPEN) this.#socket.send(message);
  }

  #follow() {
    const path = sessionPath(this.sessionId, "/terminal/stream") + queryString(this.#size);
    const protocols = ["mjolnir", ...(bearer.value ? [`key.${bearer.value}`] : [])];
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/v1${path}`, protocols);
    this.#socket = Object.assign(socket, { binaryType: "arraybuffer" });
    let ending = { error: "the daemon is out of reach, so this keeps trying", is_temporary: true };
    let backlog = 0;
    socket.onmessage = ({ data }) => {
      if (typeof data === "string") return (ending = JSON.parse(data));
      if (!this.value.isOpen) this.#opened();
      backlog += data.byteLength;
      this.screen.write(new Uint8Array(data), () => (backlog -= data.byteLength));
      if (backlog > BACKLOG_BYTES) socket.close();
    };
    return new Promise((resolve) => (socket.onclose = () => resolve(ending)));
  }

  /** The whole scrollback follows. */
  #opened() {
    this.screen.write(RESET);
    this.set({ isOpen: true });
    this.#send(JSON.stringify(this.#size));
  }
}
