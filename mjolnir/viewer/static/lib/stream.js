// Staying connected. `EventSource` would hide a refusal's status, and never notices a dead link.
import { request } from "./api.js";
import { Store } from "./store.js";

// The daemon sends a comment every 15 seconds.
const SILENCE_MS = 40_000;
const LONGEST_PAUSE_MS = 5000;

export const isVisible = new Store(!document.hidden);
document.addEventListener("visibilitychange", () => isVisible.set(!document.hidden));

/** Yields `{event, data, id}` for each server-sent event, and throws if the link goes silent. */
export async function* events(path, signal) {
  const silence = new AbortController();
  let timer = setTimeout(() => silence.abort(), SILENCE_MS);
  try {
    const either = AbortSignal.any([signal, silence.signal]);
    const response = await request("GET", path, { signal: either });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (let piece; !(piece = await reader.read()).done; ) {
      clearTimeout(timer);
      timer = setTimeout(() => silence.abort(), SILENCE_MS);
      unfinished += piece.value;
      // A long event comes in many pieces, and is not searched again for each.
      if (!piece.value.includes("\n")) continue;
      const blocks = unfinished.split("\n\n");
      unfinished = blocks.pop();
      yield* blocks.map(parse).filter(Boolean);
    }
  } finally {
    clearTimeout(timer);
    silence.abort();
  }
}

function parse(block) {
  const fields = {};
  for (const line of block.split("\n")) {
    const colon = line.indexOf(":");
    fields[line.slice(0, colon)] = line.slice(colon + 2);
  }
  return fields.data && { event: fields.event, data: JSON.parse(fields.data), id: fields.id };
}

/**
 * Runs `connect(signal)` again whenever it ends, for as long as the store `wanted` is true.
 * `lost(error)` hears of each end that was not asked for. Returns the function that stops it.
 */
export function keepConnected(connect, lost, wanted = isVisible) {
  let current = null;

  async function run(signal) {
    for (let pause = 250; !signal.aborted; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      const began = Date.now();
      const error = await connect(signal).catch((failure) => failure);
      if (signal.aborted) return;
      lost(error);
      if (Date.now() - began > LONGEST_PAUSE_MS) pause = 250;
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }

  function restart() {
    current?.abort();
    current = new AbortController();
    if (wanted.value) run(current.signal);
  }

  const unsubscribe = wanted.subscribe(restart);
  addEventListener("online", restart);
  restart();
  return () => {
    unsubscribe();
    removeEventListener("online", restart);
    current.abort();
  };
}
