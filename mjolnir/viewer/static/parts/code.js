// Text that is shown as it is.
import { count, visible } from "../lib/format.js";
import { html, useState } from "../lib/ui.js";
import { toast, toastFailure } from "./toast.js";

// Laying out more than this, each time that it grows, would make typing stutter.
export const SHOWN_CHARACTERS = 8000;

/**
 * Long text is cut to its end, or to its start if `from` is "start", until asked for whole.
 * `tail` is the end of a text that grows: cutting that text itself would copy all of it each time.
 */
export function Verbatim({ text, tail, from = "end" }) {
  const [wantsAll, setWantsAll] = useState(false);
  if (wantsAll || text.length <= SHOWN_CHARACTERS) return html`<pre>${visible(text)}</pre>`;
  const part = from === "end" ? (tail ?? text.slice(-SHOWN_CHARACTERS)) : text.slice(0, SHOWN_CHARACTERS);
  const more = html`<button class="link" onClick=${() => setWantsAll(true)}>
    Show all ${count(text.length)} characters
  </button>`;
  return html`${from === "end" && more}
    <pre>${visible(part)}</pre>
    ${from === "start" && more}`;
}

export function CodeBlock({ text }) {
  const copy = () => navigator.clipboard.writeText(text).then(() => toast("Copied"), toastFailure);
  return html`<div class="code">
    <pre tabindex="0"><code>${visible(text)}</code></pre>
    <button class="copy" onClick=${copy}>Copy</button>
  </div>`;
}
