// Turning a session that was started by hand into one that Mjolnir runs.
import { post, sessionPath } from "../lib/api.js";
import { createSession } from "../lib/creating.js";
import { go, sessionLink } from "../lib/router.js";
import { Store, useStore } from "../lib/store.js";
import { html, useState } from "../lib/ui.js";
import { Dialog } from "../parts/dialog.js";
import { Check } from "../parts/fields.js";
import { toastFailure } from "../parts/toast.js";
import { Workspace, useWorkspaces, workspaceId } from "../parts/workspace.js";
import { tell } from "../session/move-dialogs.js";

const wanted = new Store(null);

export const isAdoptable = (agent) => ["claude-code", "codex", "opencode", "gemini-cli"].includes(agent);

/** Its dialog is drawn by `Adopting`, and so outlives the session's row, which goes when its agent quits. */
export function Adopt({ agent, id }) {
  return html`<button onClick=${() => wanted.set({ agent, id })}>Adopt…</button>`;
}

export function Adopting() {
  const source = useStore(wanted);
  return source && html`<${Form} ...${source} />`;
}

function Form({ agent, id }) {
  const [bringsWork, setBringsWork] = useState(true);
  const [allowsInPlace, setAllowsInPlace] = useState(false);
  const [workspace, setWorkspace] = useState();
  const workspaces = useWorkspaces();
  async function adopt() {
    const adopted = await createSession("/imports", {
      harness: agent,
      session: id,
      workspace_id: await workspaceId(workspaces, workspace),
      include_uncommitted: bringsWork,
      allow_omitted_non_git: allowsInPlace,
    });
    tell(adopted);
    await post(sessionPath(adopted.session_id, "/resume")).catch(toastFailure);
    go(sessionLink(adopted.session_id));
  }
  return html`<${Dialog} title="Adopt this session" confirm="Adopt" onConfirm=${adopt} onClose=${() => wanted.set(null)}>
    <p>Mjolnir carries its conversation on in a checkout of its own, and leaves the original untouched. Quit the agent in its terminal first.</p>
    <${Check} label="Bring its uncommitted changes" checked=${bringsWork} onChange=${setBringsWork} />
    <${Check} label="If it has no Git repository, work in its directory itself" checked=${allowsInPlace} onChange=${setAllowsInPlace} />
    <${Workspace} workspaces=${workspaces} value=${workspace} onChange=${setWorkspace} />
  <//>`;
}
