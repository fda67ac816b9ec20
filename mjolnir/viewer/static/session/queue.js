// The prompts that wait in the daemon for their turn, whoever sent them.
import { Attachments } from "../attachments/shown.js";
import { call, get, post, sessionPath } from "../lib/api.js";
import { plural } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { html, useState } from "../lib/ui.js";
import { Dialog } from "../parts/dialog.js";
import { Text } from "../parts/fields.js";
import { Problem } from "../parts/notices.js";
import { SteadyButton } from "../parts/steady-button.js";
import { toastFailure } from "../parts/toast.js";
import { excerpt } from "./pending.js";

export function Queue({ view }) {
  const path = sessionPath(view.id, "/queued-prompts");
  const length = view.queued_prompts;
  const queue = useLoad(() => (length ? get(path) : null), [length, view.queue_version]);
  const [edited, setEdited] = useState(null);
  const isLive = view.lifecycle === "live";
  const clear = () => post(`${path}/clear`).catch(toastFailure);
  const remove = (prompt) => call("DELETE", `${path}/${prompt.turn_id}`).catch(toastFailure);
  const row = (prompt) =>
    html`<li key=${prompt.turn_id} class="pending">
      <div>${excerpt(prompt.text)}<${Attachments} session=${view.id} files=${prompt.attachments} isSmall /></div>
      ${isLive && prompt.can_edit && html`<button onClick=${() => setEdited(prompt)}>Edit</button>`}
      ${isLive && html`<${SteadyButton} onClick=${() => remove(prompt)}>Remove<//>`}
    </li>`;
  return html`${length > 0 &&
    html`<div class="toolbar queue-heading">
        <small>${plural(length, "prompt")} queued</small>
        ${isLive && html`<button class="link" onClick=${clear}>Clear queue</button>`}
      </div>
      <ol class="queue" aria-label="Queued prompts">${queue.value?.prompts.map(row)}</ol>
      <${Problem} error=${queue.error} />`}
    ${edited && html`<${Edit} path=${path} prompt=${edited} onClose=${() => setEdited(null)} />`}`;
}

/** It stays open if the prompt begins meanwhile, so that the new words are not lost. */
function Edit({ path, prompt, onClose }) {
  const [text, setText] = useState(prompt.text);
  const save = () => call("PATCH", `${path}/${prompt.turn_id}`, { text });
  return html`<${Dialog} title="Edit this prompt" confirm="Save" isWaiting=${!text.trim()} onConfirm=${save} onClose=${onClose}>
    <${Text} label="Queued prompt" rows="6" value=${text} onChange=${setText} />
  <//>`;
}
