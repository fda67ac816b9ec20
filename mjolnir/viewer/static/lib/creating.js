// Requests that make a session, a task or a landing. If no answer came, asking for the same again
// makes no second one, even after a reload.
import { encoded } from "../attachments/held.js";
import { post } from "./api.js";
import { recall, remember } from "./local-storage.js";

const KEPT_MS = 3_600_000;

let unanswered = recall("creating", null);

export async function createOnce(path, body, files = []) {
  const request = JSON.stringify([path, body, ...files]);
  if (unanswered?.request !== request || Date.now() - unanswered.at > KEPT_MS) {
    unanswered = { request, id: `viewer-${crypto.randomUUID()}`, at: Date.now() };
    remember("creating", unanswered);
  }
  const answer = await post(path, { ...body, attachments: files.length ? await encoded(files) : undefined, command_id: unanswered.id });
  remember("creating", (unanswered = null));
  return answer;
}
