// What has not run yet, or runs out of sight: unsent prompts and background tasks.
import { post, sessionPath } from "../lib/api.js";
import { sentence, visible } from "../lib/format.js";
import { useStore } from "../lib/store.js";
import { html } from "../lib/ui.js";
import { toastFailure } from "../parts/toast.js";
import { discard, outbox, withdraw } from "./outbox.js";

export const excerpt = (text) => html`<q>${visible(text.slice(0, 300))}</q>`;

export function Unsent({ session, onEdit }) {
  const prompts = useStore(outbox).filter((prompt) => prompt.session === session);
  // They go one at a time, so those behind this one have not left the browser.
  const first = prompts.find((prompt) => !prompt.refusal);
  function edit(prompt) {
    onEdit(prompt.text, prompt.files ?? []);
    withdraw(prompt);
  }
  return html`<div role="status">
    ${prompts.map(
      (prompt) =>
        html`<div key=${prompt.id} class="pending ${prompt.refusal ? "error" : ""}">
          <div>${excerpt(prompt.text)}${prompt.files?.map((file) => html`<span class="tag">${visible(file.name)}</span> `)}<small>${progress(prompt, first)}</small></div>
          ${prompt !== first && html`<button onClick=${() => edit(prompt)}>Edit</button>`}
          ${(prompt !== first || prompt.delay) && html`<button onClick=${() => discard(prompt)}>Discard</button>`}
        </div>`,
    )}
  </div>`;
}

function progress(prompt, first) {
  if (prompt.refusal) return `Not sent. ${sentence(prompt.refusal)}`;
  if (prompt !== first) return "It goes after the one above.";
  if (!prompt.delay) return "Sending…";
  const kept = prompt.isUnsaved || prompt.files?.some((file) => file.isUnsaved) ? "Keep this page open" : "This is kept";
  return `${sentence(prompt.delay)} ${kept}, and it will be sent once.`;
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
