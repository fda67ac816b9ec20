// The dialogs that give a session, or a copy of it, another agent or target.
import { post, sessionPath } from "../lib/api.js";
import { createOnce } from "../lib/creating.js";
import { plural } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { go, sessionLink } from "../lib/router.js";
import { html, useState } from "../lib/ui.js";
import { Dialog } from "../parts/dialog.js";
import { Check, Text } from "../parts/fields.js";
import { Loaded } from "../parts/notices.js";
import { Placement, offered, useOptions } from "../parts/placement.js";
import { toast } from "../parts/toast.js";

/** The chosen `{profile_id, target_id}`, and the controls that choose it. */
export function usePlacement({ profile_id, target_id }) {
  const options = useOptions();
  const [wanted, setWanted] = useState({ profile_id, target_id });
  const place = options.value
    ? {
        profile_id: offered(options.value.profiles, wanted.profile_id),
        target_id: offered(options.value.targets, wanted.target_id),
      }
    : wanted;
  const controls = html`<${Loaded} from=${options}>
    ${(value) => html`<${Placement} options=${value} value=${place} onChange=${setWanted} />`}
  <//>`;
  return [place, controls];
}

function useQueueChoice(view) {
  const [keeps, setKeeps] = useState(true);
  const label = `Run the ${plural(view.queued_prompts, "queued prompt")}`;
  const control = html`<${Check} label=${label} checked=${keeps} onChange=${setKeeps} />`;
  return [keeps ? "start" : "discard", view.queued_prompts > 0 && control];
}

/** The ignored files that a suspend or a move is to leave out, and the control that names them. */
export function useExclusions() {
  const [text, setText] = useState("");
  const paths = text.split("\n").map((line) => line.trim());
  const control = html`<${Text} label="Ignored files to leave out, one to a line (optional)" rows="2" value=${text} onChange=${setText} />`;
  return [paths.filter(Boolean), control];
}

export const tell = ({ notice }) => notice && toast(notice);

export function Resume({ view, onClose }) {
  const [place, controls] = usePlacement(view);
  const [queue, queueControl] = useQueueChoice(view);
  const resume = () => post(sessionPath(view.id, "/resume"), { ...place, queue }).then(tell);
  return html`<${Dialog} title="Resume this session" confirm="Resume" onConfirm=${resume} onClose=${onClose}>
    <p>Its files and conversation come back from the recovery copy.</p>
    ${controls}${queueControl}
  <//>`;
}

export function Move({ view, onClose }) {
  const [place, controls] = usePlacement(view);
  const [queue, queueControl] = useQueueChoice(view);
  const [allowsLarge, setAllowsLarge] = useState(false);
  const [exclude, excludeControl] = useExclusions();
  const body = { ...place, queue, allow_large_transfer: allowsLarge };
  const stays = place.profile_id === view.profile_id && place.target_id === view.target_id;
  const preview = useLoad(() => stays || post(sessionPath(view.id, "/move/preview"), body), [body]);
  const move = () => post(sessionPath(view.id, "/move"), { ...body, exclude }).then(tell);
  return html`<${Dialog} title="Move this session" confirm="Move" onConfirm=${move} onClose=${onClose}>
    ${controls}
    ${stays
      ? html`<p class="muted">Choose another agent, another target, or both.</p>`
      : html`<${Loaded} from=${preview}>${(plan) => html`<p>${consequences(plan)}</p>`}<//>`}
    ${queueControl}${excludeControl}
    <${Check} label="Allow a large transfer" checked=${allowsLarge} onChange=${setAllowsLarge} />
  <//>`;
}

const consequences = (plan) =>
  [
    plan.keeps_checkout ? "The checkout stays where it is." : "The checkout is carried over.",
    plan.hands_off
      ? "The new agent gets a summary of the conversation."
      : "The agent keeps its whole conversation.",
    plan.interrupts_turn ? "The running turn is interrupted." : "",
  ].join(" ");

/** Given a `turn`, it copies the session as it was just before that. */
export function Fork({ view, turn, onClose }) {
  const [place, controls] = usePlacement(view);
  const [prompt, setPrompt] = useState("");
  async function fork() {
    const body = { ...place, prompt: prompt.trim() ? prompt : null, before_turn_id: turn?.turn_id };
    const created = await createOnce(sessionPath(view.id, "/fork"), body);
    tell(created);
    go(sessionLink(created.session_id));
  }
  return html`<${Dialog} title="Fork this session" confirm="Fork" onConfirm=${fork} onClose=${onClose}>
    <p>A new session starts with a copy of these files and this conversation${turn && `, as they were just before turn ${turn.turn_id}`}.</p>
    ${controls}
    <${Text} label="First prompt (optional)" rows="3" value=${prompt} onChange=${setPrompt} />
  <//>`;
}
