// One task in a list, with what can be done to it.
import { get, post } from "../lib/api.js";
import { dollars, printed, sentence, visible } from "../lib/format.js";
import { useAction, useLoad } from "../lib/hooks.js";
import { sessionLink } from "../lib/router.js";
import { html, useState } from "../lib/ui.js";
import { Dialog } from "../parts/dialog.js";
import { Icon } from "../parts/icon.js";
import { Loaded } from "../parts/notices.js";
import { toastFailure } from "../parts/toast.js";

const TONES = { running: "working", waiting: "waiting", failed: "error", done: "ready" };
// For each state, the request that its button sends, and the button's word.
const STEPS = {
  queued: ["pause", "Pause"],
  scheduled: ["pause", "Pause"],
  paused: ["resume", "Resume"],
  failed: ["retry", "Retry"],
  cancelled: ["retry", "Retry"],
};

/** `places` has `up` and `down`, for a task that can be moved that way. */
export function TaskRow({ task, places }) {
  const [isCancelling, setIsCancelling] = useState(false);
  const action = useAction();
  const send = (verb, body) => post(`/tasks/${task.task_id}/${verb}`, body);
  const act = (verb, body) => action.run(() => send(verb, body).catch(toastFailure));
  const mover = (way) =>
    html`<button class="square" aria-label="Move ${way}" disabled=${!places[way]} onClick=${() => act("move", places[way])}><${Icon} name=${way} /></button>`;
  const [verb, word] = STEPS[task.state] ?? [];
  const title = visible(task.title);
  const traits = [
    task.state,
    task.project_directory.split("/").at(-1),
    task.profile_id ?? task.profile_ids.join(" or "),
    task.then && `then ${task.then}`,
    task.cron,
    task.cost_usd && dollars(task.cost_usd),
    task.task_id,
  ];
  return html`<li>
    <i class="dot ${TONES[task.state] ?? ""}" />
    <div class="what grow">
      <b>${task.session_id ? html`<a href=${sessionLink(task.session_id)}>${title}</a>` : title}</b>
      <small class="traits">${visible(traits.filter(Boolean).join(" · "))}</small>
      ${task.reason && html`<p>${sentence(task.reason)}</p>`}
      ${task.state === "failed" && html`<${Particulars} id=${task.task_id} />`}
    </div>
    <div class="buttons">
      ${places && html`${mover("up")}${mover("down")}`}
      ${task.state === "waiting" && html`<a class="button" href=${sessionLink(task.session_id)}>Open</a>`}
      ${verb && html`<button onClick=${() => act(verb)}>${word}</button>`}
      ${!task.ended_at_ms && html`<button onClick=${() => setIsCancelling(true)}>Cancel…</button>`}
    </div>
    ${isCancelling &&
    html`<${Dialog} title="End this task?" confirm="End it" isDangerous onConfirm=${() => send("cancel")} onClose=${() => setIsCancelling(false)}>
      <p><b>${title}</b> is cancelled. Any session that it has is suspended, with its work.</p>
    <//>`}
  </li>`;
}

/** The list leaves out a task's whole text, and what its check printed. */
function Particulars({ id }) {
  const [isOpen, setIsOpen] = useState(false);
  const whole = useLoad(() => isOpen && get(`/tasks/${id}`), [isOpen]);
  const shown = (text) => text && html`<pre class="script" tabindex="0">${printed(text)}</pre>`;
  return html`<details class="fold" onToggle=${(event) => setIsOpen(event.target.open)}>
    <summary><${Icon} name="chevron" />Details</summary>
    <${Loaded} from=${whole}>${(task) => [task.text, task.output].map(shown)}<//>
  </details>`;
}
