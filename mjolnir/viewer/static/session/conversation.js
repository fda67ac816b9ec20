// One session's state and the newest part of its transcript, followed without a gap.
import { get, sessionPath } from "../lib/api.js";
import { Store, batched } from "../lib/store.js";
import { events, keepConnected } from "../lib/stream.js";
import { SHOWN_CHARACTERS } from "../parts/code.js";

const GROWING = new Set(["agent", "thought", "terminal"]);
const KEPT_ITEMS = 300;

/** Its value is `{view, items, hasEarlier, rewoundAt, error}`. `error` is why it will not be followed. */
export class Conversation extends Store {
  /** While the user reads further up, nothing is dropped from under them. */
  isAtEnd = true;
  #id;
  #view = null;
  #items = new Map();
  #hasEarlier = false;
  #cursor = null;
  #rewoundAt;
  #publish = batched(() => this.#publishNow());

  constructor(id) {
    super({ view: null, items: [] });
    this.#id = id;
  }

  /** Returns the function that stops following. */
  follow() {
    const stop = keepConnected(
      (signal) => this.#connect(signal),
      (error) => {
        // The daemon's transcript is behind our cursor, so ours is read afresh.
        if (error?.status === 400) this.#cursor = null;
        if (error?.status !== 404) return;
        stop();
        this.set({ ...this.value, error });
      },
    );
    return stop;
  }

  async loadEarlier() {
    const [first] = this.#items.values();
    const query = { before_position: first.position, before_id: first.stable_id };
    const page = await get(sessionPath(this.#id, "/history"), query);
    if (!this.#items.has(first.stable_id)) return;
    this.isAtEnd = false;
    this.#takePage(page, this.#items);
    this.#publishNow();
  }

  /** The `text` and `attachments` that would try the last turn again. */
  async lastPrompt() {
    const opens = ({ role, body }) => (role === "user" && !body.steered_into) || body.origin === "agent";
    const find = () => [...this.#items.values()].findLast(opens);
    while (!find() && this.#hasEarlier) await this.loadEarlier();
    const opening = find();
    return opening && !opening.body.origin ? opening : { text: "Go on from where you stopped." };
  }

  async #connect(signal) {
    if (this.#cursor === null) {
      const page = await get(sessionPath(this.#id, "/history"));
      if (signal.aborted) return;
      this.#takePage(page, []);
      // The page may be newer than its frontier, and its text must not be appended twice.
      this.#cursor = Math.max(page.frontier, ...page.items.map((item) => item.seq));
    }
    // Only a batch's last frame has an id, and a cut batch is sent again whole.
    let batch = [];
    const path = sessionPath(this.#id, `/live?after_seq=${this.#cursor}`);
    for await (const { event, data, id } of events(path, signal)) {
      if (signal.aborted) return;
      if (event === "session") this.#view = data;
      if (event === "item") batch.push(data);
      if (id) {
        this.#take(batch);
        [batch, this.#cursor] = [[], Number(id)];
      }
      if (this.value.view) this.#publish();
      else if (this.#view) this.#publishNow();
    }
  }

  #takePage(page, later) {
    this.#items = new Map([...page.items.map((item) => [item.stable_id, item]), ...later]);
    this.#hasEarlier = page.before !== null;
  }

  #take(batch) {
    for (const item of batch.sort((a, b) => a.position - b.position)) {
      const known = this.#items.get(item.stable_id);
      if (known && GROWING.has(item.role)) {
        item.tail = ((known.tail ?? known.text) + item.text).slice(-SHOWN_CHARACTERS);
        item.text = known.text + item.text;
        const images = [...(known.attachments ?? []), ...(item.attachments ?? [])];
        item.attachments = [...new Map(images.map((each) => [each.id, each])).values()];
      }
      // Any other is a change to an item that is further back than has been loaded.
      if (known || item.position > this.#cursor) this.#items.set(item.stable_id, item);
      if (item.role === "system" && item.body.divider === "rewound") this.#markAbandoned(item);
    }
    for (const key of this.isAtEnd ? this.#items.keys() : []) {
      if (this.#items.size <= KEPT_ITEMS) break;
      this.#items.delete(key);
      this.#hasEarlier = true;
    }
  }

  /** A rewind's stretches replace every earlier mark. */
  #markAbandoned({ position, body }) {
    this.#rewoundAt = position;
    for (const [key, item] of this.#items) {
      const abandoned = body.abandoned.some(([first, end]) => first <= item.position && item.position < end);
      if (abandoned !== Boolean(item.abandoned)) this.#items.set(key, { ...item, abandoned });
    }
  }

  #publishNow() {
    const items = [...this.#items.values()];
    this.set({ ...this.value, view: this.#view, items, hasEarlier: this.#hasEarlier, rewoundAt: this.#rewoundAt });
  }
}
