// The prompt box, with the agent's settings and the means to interrupt it.
import { AttachButtons, Attached, textFor, useAttachments } from "../attachments/picker.js";
import { call, post, sessionPath } from "../lib/api.js";
import { useAction } from "../lib/hooks.js";
import { recall, remember } from "../lib/local-storage.js";
import { html, useLayoutEffect, useRef, useState } from "../lib/ui.js";
import { Menu, submitting } from "../parts/fields.js";
import { Icon } from "../parts/icon.js";
import { toastFailure } from "../parts/toast.js";
import { useCompletion } from "./completion.js";
import { enqueue } from "./outbox.js";
import { Unsent } from "./pending.js";

// On a touch keyboard, Enter is the only way to begin a new line.
const hasKeyboard = matchMedia("(pointer: fine)");
const INTERRUPT_REST_MS = 1500;

/** What has been typed for a session and not yet sent, and the function that changes it. */
export function useDraft(session) {
  const key = `draft.${session}`;
  const [text, setText] = useState(() => recall(key, ""));
  function change(value) {
    setText(value);
    remember(key, value);
  }
  return [text, change];
}

export function Composer({ view, isHidden }) {
  const [text, change] = useDraft(view.id);
  const box = useRef();
  const isRunning = view.chat_phase === "running";
  const attachments = useAttachments(view.id);
  const completion = useCompletion(view, box, change);
  const isBlank = !text.trim() && !attachments.files.length;
  const takesFiles = view.harness_kind !== "shell";

  useLayoutEffect(() => {
    if (CSS.supports("field-sizing", "content")) return;
    box.current.style.height = "auto";
    box.current.style.height = `${box.current.scrollHeight}px`;
  }, [text]);

  function send(queue = false) {
    const words = textFor(box.current.value, attachments.files);
    if (!words.trim() || attachments.isBusy) return;
    enqueue(view.id, words, queue, attachments.files);
    attachments.set([]);
    typed((box.current.value = ""));
  }

  function typed(value) {
    change(value);
    completion.look();
  }

  function takeBack(more, files) {
    change(`${more}\n${text}`.trim());
    attachments.set([...files, ...attachments.files]);
  }

  function pressed(event) {
    if (completion.pressed(event)) return;
    const sends = event.ctrlKey || event.metaKey || (hasKeyboard.matches && !event.shiftKey);
    if (event.key !== "Enter" || event.isComposing || !sends) return;
    event.preventDefault();
    send(event.altKey);
  }

  return html`<${Unsent} session=${view.id} onEdit=${takeBack} />
    <form class="composer" hidden=${isHidden} onSubmit=${submitting(send)} ...${takesFiles && attachments.target}>
      ${completion.list}
      <${Attached} attachments=${attachments} />
      <textarea
        ref=${box}
        rows="1"
        aria-label="Prompt"
        placeholder=${isRunning ? "Steer this turn, or queue the next" : "Message the agent"}
        value=${text}
        ...${completion.props}
        onInput=${(event) => typed(event.target.value)}
        onKeyDown=${pressed}
      />
      <div class="buttons">
        ${takesFiles && html`<${AttachButtons} attachments=${attachments} />`}
        <div class="settings">
          ${view.config_options.map(
            (setting) => html`<${Setting} key=${setting.key} id=${view.id} setting=${setting} />`,
          )}
        </div>
        ${isRunning &&
        !isBlank &&
        html`<button type="button" title="Run it after this turn" onClick=${() => send(true)}>
          Queue
        </button>`}
        <${Interrupt} view=${view} />
        <button class="primary square" aria-label="Send" title="Send" disabled=${isBlank || attachments.isBusy}>
          <${Icon} name="send" />
        </button>
      </div>
    </form>`;
}

/** It names the turn on show. By a second click that may be the next one, so it rests in between. */
function Interrupt({ view }) {
  const [stopped, setStopped] = useState(null);
  const [isResting, setIsResting] = useState(false);
  if (view.chat_phase !== "running") return null;
  function interrupt() {
    if (isResting) return;
    setStopped(view.turn_id);
    setIsResting(true);
    setTimeout(() => setIsResting(false), INTERRUPT_REST_MS);
    post(sessionPath(view.id, "/interrupt-turn"), { turn_id: view.turn_id }).catch((error) => {
      setStopped(null);
      toastFailure(error);
    });
  }
  return html`<small role="status">${stopped && stopped === view.turn_id && "Stopping…"}</small>
    <button type="button" class="square" aria-label="Interrupt" title="Interrupt" aria-disabled=${isResting} onClick=${interrupt}>
      <${Icon} name="stop" />
    </button>`;
}

function Setting({ id, setting }) {
  const action = useAction();
  const change = (value) =>
    action.run(() =>
      call("PATCH", sessionPath(id, "/config"), { key: setting.key, value }).catch(toastFailure),
    );
  return html`<${Menu}
    aria-label=${setting.label}
    title=${setting.label}
    aria-busy=${action.isBusy}
    value=${setting.current}
    options=${setting.choices.map((choice) => [choice.value, choice.name])}
    onChange=${change}
  />`;
}
