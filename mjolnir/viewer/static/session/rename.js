// The dialog that gives a session another title.
import { call, sessionPath } from "../lib/api.js";
import { html, useState } from "../lib/ui.js";
import { Dialog } from "../parts/dialog.js";
import { Text } from "../parts/fields.js";

export function Rename({ view, onClose }) {
  const [title, setTitle] = useState(view.title);
  const save = () => call("PATCH", sessionPath(view.id), { title });
  return html`<${Dialog} title="Rename this session" confirm="Rename" isWaiting=${!title.trim()} onConfirm=${save} onClose=${onClose}>
    <${Text} label="Title" maxlength="120" value=${title} onChange=${setTitle} />
  <//>`;
}
