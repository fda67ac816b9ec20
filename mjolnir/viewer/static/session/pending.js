// What has not run yet, or runs out of sight: unsent prompts, the queue and background tasks.
import { post, sessionPath } from "../lib/api.js";
import { plural, sentence, visible } from "../lib/format.js";
import { useStore } from "../lib/store.js";
import { html, useEffect } from "../lib/ui.js";
import { toastFailure } from "../parts/toast.js";
import { accepted, discard, outbox } from "./outbox.js";

const excerpt = (text) => html`<q>${visible(text.slice(0, 300))}</q>`;

export function Unsent({ session, onEdit }) {
  const prompts = useStore(outbox).filter((prompt) => prompt.session === session);
  function edit(prompt) {
    onEdit(prompt.text);
    discard(prompt);
  }
  return html`<div role="status">
    ${prompts.map(
      (prompt) =>
        html`<div key=${prompt.id} class="pending ${prompt.refusal ? "error" : ""}">
          <div>${excerpt(prompt.text)}<small>${progress(prompt)}</small></div>
          ${prompt.refusal && html`<button onClick=${() => edit(prompt)}>Edit</button>`}
          ${(prompt.refusal || prompt.delay) &&
          html`<button onClick=${() => discard(prompt)}>Discard</button>`}
        </div>`,
    )}
  </div>`;
}

function progress({ refusal, delay, isUnsaved }) {
  if (refusal) return `Not sent. ${sentence(refusal)}`;
  if (!delay) return "Sending…";
  const kept = isUnsaved ? "Keep this page open" : "This is kept";
  return `${sentence(delay)} ${kept}, and it will be sent once.`;
}

/** The daemon gives the queue's length. The words are those of the prompts sent from here. */
export function Queue({ view, conversation }) {
  const length = view.queued_prompts;
  const items = useStore(conversation, (now) => length && now.items) || [];
  const hasRun = ({ text, turnId }) =>
    items.some((item) => item.role === "user" && item.position > turnId && item.text === text);
  const ours = useStore(accepted).filter((each) => each.session === view.id && !hasRun(each));
  useEffect(() => {
    if (!length) accepted.set(accepted.value.filter((each) => each.session !== view.id));
  }, [length]);
  if (!length) return null;
  const clear = () => post(sessionPath(view.id, "/queued-prompts/clear")).catch(toastFailure);
  return html`<div class="pending">
    <div>
      ${ours.slice(-length).map((each) => excerpt(each.text))}
      <small>${plural(length, "prompt")} queued</small>
    </div>
    <button onClick=${clear}>Clear queue</button>
  </div>`;
}

export function Tasks({ view }) {
  const path = sessionPath(view.id, "/background-tasks/stop");
  const stop = (task) => post(path, { background_task_id: task.id }).catch(toastFailure);
  return view.background_tasks.map(
    (task) =>
      html`<div key=${task.id} class="pending">
        <div>${excerpt(task.command)}<small>Running in the background</small></div>
        ${task.can_stop && html`<button onClick=${() => stop(task)}>Stop</button>`}
      </div>`,
  );
}
