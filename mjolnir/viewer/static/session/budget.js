// The dialog that limits what a session may spend.
import { call, get, sessionPath } from "../lib/api.js";
import { count, dollars } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { html, useState } from "../lib/ui.js";
import { Dialog } from "../parts/dialog.js";
import { Text } from "../parts/fields.js";

export function Budget({ view, onClose }) {
  const path = sessionPath(view.id, "/budget");
  const spent = useLoad(() => get(path), []).value;
  const [usd, setUsd] = useState(view.budget?.usd ?? "");
  const [tokens, setTokens] = useState(view.budget?.tokens ?? "");
  const number = (text) => (text === "" ? null : Number(text));
  const save = () =>
    usd === "" && tokens === ""
      ? call("DELETE", path)
      : call("PUT", path, { usd: number(usd), tokens: number(tokens) });
  return html`<${Dialog} title="This session's budget" confirm="Save" onConfirm=${save} onClose=${onClose}>
    <p>
      ${spent && `It has spent ${dollars(spent.spent_usd)} and ${count(spent.spent_tokens)} tokens. `}
      Once it reaches either limit, its prompts are held. Leave both empty for no budget.
    </p>
    <div class="pair">
      <${Text} label="Dollars" type="number" min="0" step="any" value=${usd} onChange=${setUsd} />
      <${Text} label="Tokens" type="number" min="0" value=${tokens} onChange=${setTokens} />
    </div>
  <//>`;
}
