// The dialogs that land a session's work on its base branch, and bring that branch into it.
import { get, post, sessionPath } from "../lib/api.js";
import { createOnce } from "../lib/creating.js";
import { plural } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { recall, remember } from "../lib/local-storage.js";
import { go, sessionLink } from "../lib/router.js";
import { html, useState } from "../lib/ui.js";
import { Dialog } from "../parts/dialog.js";
import { Check, Text, VERBATIM } from "../parts/fields.js";
import { toast, toastWarning } from "../parts/toast.js";

const Branch = (props) => html`<${Text} label="Branch" placeholder="The one that it began on" ...${VERBATIM} ...${props} />`;

export function Land({ view, onClose }) {
  const key = `check:${view.bundle_id}`;
  const project = useLoad(() => get(sessionPath(view.id, "/project-commands")), []);
  const trusted = project.value?.commands.check;
  const [typed, setTyped] = useState(null);
  const [branch, setBranch] = useState("");
  const [squash, setSquash] = useState(false);
  const [push, setPush] = useState(false);
  const check = typed ?? (project.isCurrent && !trusted ? recall(key, "") : "");
  async function land() {
    await createOnce("/landings", { session_ids: [view.id], check: check.trim() || undefined, branch: branch.trim() || undefined, squash, push });
    remember(key, check);
    go(sessionLink(view.id));
  }
  return html`<${Dialog} title="Land this work?" confirm="Land" isWaiting=${!project.isCurrent} onConfirm=${land} onClose=${onClose}>
    <p>It is committed and put on its branch, once the check passes there. A failure or a conflict goes back to the agent.</p>
    <${Text} label="Check" hint=${trusted && "Left empty, it is the project's."} placeholder=${trusted ?? "Such as make test"} required=${!trusted} value=${check} onChange=${setTyped} ...${VERBATIM} />
    <${Branch} value=${branch} onChange=${setBranch} />
    <${Check} label="Make it one commit" checked=${squash} onChange=${setSquash} />
    <${Check} label="Push the branch afterwards" checked=${push} onChange=${setPush} />
  <//>`;
}

export function Sync({ view, onClose }) {
  const [branch, setBranch] = useState("");
  async function sync() {
    const done = await post(sessionPath(view.id, "/sync"), { branch: branch.trim() || undefined });
    const merged = `Merged ${plural(done.commits, "commit")} of ${done.branch}`;
    if (done.conflicts.length) toastWarning(`${merged}, with conflicts in ${plural(done.conflicts.length, "file")}`);
    else toast(done.commits ? merged : `The session is up to date with ${done.branch}`);
  }
  return html`<${Dialog} title="Sync with its branch?" confirm="Sync" onConfirm=${sync} onClose=${onClose}>
    <p>The branch is merged into the session, whose uncommitted work stays uncommitted. A conflict goes to the agent as a turn.</p>
    <${Branch} value=${branch} onChange=${setBranch} />
  <//>`;
}
