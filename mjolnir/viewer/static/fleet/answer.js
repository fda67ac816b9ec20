// Answering a managed session without leaving the fleet.
import { draftFiles, setDraftFiles } from "../attachments/held.js";
import { get, sessionPath } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { html } from "../lib/ui.js";
import { submitting } from "../parts/fields.js";
import { useDraft } from "../session/composer.js";
import { enqueue } from "../session/outbox.js";
import { Unsent } from "../session/pending.js";
import { Question } from "../session/question.js";

/** The child is the question in plain words. */
export function Answer({ member, children }) {
  const { id, elicitation_id: asked } = member;
  if (asked) return html`<${Form} key=${asked} id=${id} asked=${asked}>${children}<//>`;
  return html`${children}${member.lifecycle === "live" && html`<${Reply} id=${id} />`}`;
}

function Form({ id, asked, children }) {
  const pending = useLoad(() => get(sessionPath(id, "/elicitations")), []);
  const request = pending.value?.find((each) => each.id === asked);
  return request ? html`<${Question} session=${id} request=${request} />` : children;
}

function Reply({ id }) {
  const [text, change] = useDraft(id);
  function send() {
    if (text.trim()) enqueue(id, text, false);
    change("");
  }
  // The files then show in the session's own prompt box.
  function takeBack(more, files) {
    change(more);
    setDraftFiles(id, [...files, ...draftFiles(id)]);
  }
  return html`<${Unsent} session=${id} onEdit=${takeBack} />
    <form class="inline" onSubmit=${submitting(send)}>
      <input aria-label="Reply" placeholder="Reply" enterkeyhint="send" value=${text} onInput=${(event) => change(event.target.value)} />
      <button disabled=${!text.trim()}>Send</button>
    </form>`;
}
