// Letting a browser in with a code.
import { useAction } from "../lib/hooks.js";
import { html, useState } from "../lib/ui.js";
import { Text, submitting } from "../parts/fields.js";
import { Problem } from "../parts/notices.js";

/** `field` has the props of the code's box, and the children say where a code comes from. */
export function SignIn({ field, problem, onSubmit, children }) {
  const [code, setCode] = useState("");
  const action = useAction();
  return html`<main class="door">
    <form class="card stack" onSubmit=${submitting(() => action.run(() => onSubmit(code.trim())))}>
      <img src="/ui/latest/icon.svg" alt="" />
      <h1>Sign in to Mjolnir</h1>
      <p class="muted">${children}</p>
      <${Text} ...${field} required autofocus autocomplete="one-time-code" value=${code} onChange=${setCode} />
      <${Problem} error=${action.error ?? problem} />
      <button class="primary" aria-busy=${action.isBusy}>Sign in</button>
    </form>
  </main>`;
}
