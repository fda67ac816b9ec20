// A modal form. The browser traps focus, closes it on Escape, and gives focus back.
import { useAction } from "../lib/hooks.js";
import { html, useId, useLayoutEffect, useRef } from "../lib/ui.js";
import { submitting } from "./fields.js";
import { Problem } from "./notices.js";

/** It closes once `onConfirm` has succeeded, unless that returns false. While it `isWaiting`, it cannot be confirmed. */
export function Dialog({ title, confirm, isDangerous, isWaiting, onConfirm, onClose, children }) {
  const dialog = useRef();
  const heading = useId();
  const action = useAction();
  useLayoutEffect(() => dialog.current.showModal(), []);
  const close = () => dialog.current?.close();
  const submit = () => action.run(async () => (await onConfirm()) === false || close());
  return html`<dialog ref=${dialog} aria-labelledby=${heading} onClose=${onClose}>
    <form class="stack" onSubmit=${submitting(submit)}>
      <h2 id=${heading}>${title}</h2>
      ${children}
      <${Problem} error=${action.error} />
      <div class="buttons end">
        <button type="button" autofocus=${isDangerous} onClick=${close}>Cancel</button>
        <button class=${isDangerous ? "danger" : "primary"} aria-busy=${action.isBusy} disabled=${isWaiting}>
          ${confirm}
        </button>
      </div>
    </form>
  </dialog>`;
}
