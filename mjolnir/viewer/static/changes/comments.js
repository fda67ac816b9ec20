// Comments on the changes. The daemon keeps each draft, and this browser what is still being typed.
import { call, get, post, sessionPath } from "../lib/api.js";
import { plural, visible } from "../lib/format.js";
import { useAction, useLoad, useReturn } from "../lib/hooks.js";
import { recall, remember } from "../lib/local-storage.js";
import { go, sessionLink } from "../lib/router.js";
import { html, useLayoutEffect, useMemo, useRef, useState } from "../lib/ui.js";
import { Dialog } from "../parts/dialog.js";
import { Text, submitting } from "../parts/fields.js";
import { Notice, Problem } from "../parts/notices.js";
import { toastFailure } from "../parts/toast.js";
import { inWords } from "./anchors.js";

// Elsewhere a keyboard would come up, and cover the lines that are still to be chosen.
const hasKeyboard = matchMedia("(pointer: fine)");
const newId = () => `viewer-${crypto.randomUUID()}`;

/** `all` are the drafts. `open` is the one being written, as `{id, text, lines}`. */
export function useComments(session) {
  const path = sessionPath(session, "/comments");
  const saved = useLoad(() => get(path), []);
  const key = `comment.${session}`;
  const [open, setOpen] = useState(() => recall(key, null));
  useReturn(saved.reload);
  return useMemo(() => {
    const at = (id) => `${path}/${encodeURIComponent(id)}`;
    // What is typed changes `open` in place, so that a key does not draw the diff again.
    const type = (text) => remember(key, Object.assign(open, { text }));
    const save = ({ id, text, lines }) => call("PUT", at(id), { text, lines }).then(saved.reload);
    const remove = ({ id }) => call("DELETE", at(id)).finally(saved.reload);
    function show(comment) {
      const next = comment && { id: newId(), text: "", ...comment };
      remember(key, next);
      setOpen(next);
    }
    /** Whatever was being written is kept as a draft. */
    const begin = async (comment) => {
      if (open?.text.trim()) await save(open);
      show(comment);
    };
    return { all: saved.value?.comments ?? [], error: saved.error, reload: saved.reload, open, type, save, remove, show, begin };
  }, [saved.value, saved.error, open]);
}

export function Comment({ comment, comments, isDetached, canEdit = true }) {
  const { lines, text, is_sending } = comment;
  const act = (verb) => () => comments[verb](comment).catch(toastFailure);
  return html`<aside class="comment">
    <small>${lines ? `${visible(lines.path)}, ${inWords(lines)}` : "On the whole work"}</small>
    ${isDetached && lines?.quote && html`<pre tabindex="0">${visible(lines.quote)}</pre>`}
    <p class="lines">${visible(text)}</p>
    ${is_sending
      ? html`<small>It may have arrived. Sending the review again is safe.</small>`
      : html`<div class="buttons">
          ${canEdit && html`<button type="button" class="link" onClick=${act("begin")}>Edit</button>`}
          <button type="button" class="link" onClick=${act("remove")}>Delete</button>
        </div>`}
  </aside>`;
}

export function Editor({ comments, canExtend }) {
  const { open } = comments;
  const [text, setText] = useState(open.text);
  const form = useRef();
  const action = useAction();
  useLayoutEffect(() => {
    if (hasKeyboard.matches) form.current.querySelector("textarea").focus({ preventScroll: true });
    form.current.scrollIntoView({ block: "nearest" });
  }, []);
  function change(value) {
    setText(value);
    comments.type(value);
  }
  const save = () => text.trim() && action.run(() => comments.begin(null));
  const pressed = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && save();
  const hint = canExtend ? "Choose another line's number to make it a range." : visible(open.lines?.path);
  return html`<form class="comment" ref=${form} onSubmit=${submitting(save)} onKeyDown=${pressed}>
    <${Text} label="Your comment on ${open.lines ? inWords(open.lines) : "the whole work"}" hint=${hint} rows="3" value=${text} onChange=${change} />
    <${Problem} error=${action.error} />
    <div class="buttons end">
      <button type="button" onClick=${() => comments.show(null)}>Cancel</button>
      <button class="primary" aria-busy=${action.isBusy} disabled=${!text.trim()}>Save comment</button>
    </div>
  </form>`;
}

/** A bar that stays in view while there are drafts. */
export function SendReview({ view, comments }) {
  const [isOpen, setIsOpen] = useState(false);
  const { all } = comments;
  function open() {
    comments.reload();
    comments.begin(null).then(() => setIsOpen(true), toastFailure);
  }
  return html`<${Problem} error=${comments.error} />
    ${all.length > 0 &&
    html`<div class="toolbar card review-bar">
      <p class="grow">${plural(all.length, "comment")} not sent</p>
      <button class="primary" onClick=${open}>Send review</button>
    </div>`}
    ${isOpen && html`<${Confirm} view=${view} comments=${comments} onClose=${() => setIsOpen(false)} />`}`;
}

function Confirm({ view, comments, onClose }) {
  const [id] = useState(newId);
  const [note, setNote] = useState("");
  const sentNote = useRef("");
  const isLive = view.lifecycle === "live" || view.lifecycle === "starting";
  async function send() {
    if (note.trim() && note !== sentNote.current) await comments.save({ id, text: note });
    sentNote.current = note;
    await post(sessionPath(view.id, "/comments/send"), { command_id: id }).finally(comments.reload);
    go(sessionLink(view.id));
  }
  return html`<${Dialog} title="Send your review" confirm="Send" isWaiting=${!isLive} onConfirm=${send} onClose=${onClose}>
    ${!isLive && html`<${Notice} tone="waiting">Resume the session first. Your comments are kept.<//>`}
    ${comments.all.map((each) => html`<${Comment} key=${each.id} comment=${each} comments=${comments} isDetached canEdit=${false} />`)}
    <${Text} label="Anything else (optional)" rows="2" value=${note} onChange=${setNote} />
  <//>`;
}
