// Prompts on their way. Each is stored with its command id before it is sent, and is sent until
// the daemon answers, so an outage or a reload neither loses it nor runs it twice.
import { encoded, release } from "../attachments/held.js";
import { departures, post, sessionPath } from "../lib/api.js";
import { connections } from "../lib/hooks.js";
import { recall, recallAll, remember } from "../lib/local-storage.js";
import { Store } from "../lib/store.js";

const RETRY_MS = 3000;
// No answer, signed out, or no route to the worker for now.
const PASSING = new Set([0, 401, 502, 503, 504]);

/** Each is `{id, session, text, queue, files, at}`, with `delay` or `refusal` if it has been tried. */
export const outbox = new Store(recallAll("outbox.").sort((a, b) => a.at - b.at));

departures.subscribe(() => outbox.set([]));

const sending = new Set();
const retries = new Map();

export function enqueue(session, text, queue, files = []) {
  const prompt = { id: `viewer-${crypto.randomUUID()}`, session, text, queue, files, at: Date.now() };
  const isUnsaved = !remember(`outbox.${prompt.id}`, prompt);
  outbox.set([...outbox.value, { ...prompt, isUnsaved }]);
  deliver(session);
}

export function discard(prompt) {
  withdraw(prompt);
  release(prompt.files);
}

/** Its files stay held, for whoever takes it back. */
export function withdraw(prompt) {
  remember(`outbox.${prompt.id}`, null);
  outbox.set(outbox.value.filter((each) => each.id !== prompt.id));
}

export function startDelivering() {
  const deliverAll = () => outbox.value.forEach((prompt) => deliver(prompt.session));
  connections.subscribe(deliverAll);
  deliverAll();
}

function amend(prompt, changes) {
  const amended = { ...prompt, ...changes };
  if (recall(`outbox.${prompt.id}`)) remember(`outbox.${prompt.id}`, amended);
  outbox.set(outbox.value.map((each) => (each.id === prompt.id ? amended : each)));
}

/** A session's prompts go one at a time, which keeps their order. */
async function deliver(session) {
  const prompt = outbox.value.find((each) => each.session === session && !each.refusal);
  if (!prompt || sending.has(session)) return;
  sending.add(session);
  const isSettled = await attempt(prompt);
  sending.delete(session);
  if (isSettled) deliver(session);
  else {
    clearTimeout(retries.get(session));
    retries.set(session, setTimeout(deliver, RETRY_MS, session));
  }
}

async function attempt(prompt) {
  const { id, session, text, queue, files } = prompt;
  const isSettledElsewhere = !prompt.isUnsaved && !recall(`outbox.${id}`);
  try {
    if (isSettledElsewhere) withdraw(prompt);
    else {
      await post(sessionPath(session, "/prompt"), { text, queue, attachments: await encoded(files), command_id: id });
      discard(prompt);
    }
    return true;
  } catch (error) {
    const isPassing = PASSING.has(error.status);
    amend(prompt, isPassing ? { delay: error.message } : { refusal: error.message });
    return !isPassing;
  }
}
