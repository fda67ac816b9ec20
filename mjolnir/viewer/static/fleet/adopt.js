// Turning a session that was started by hand into one that Mjolnir runs.
import { post, sessionPath } from "../lib/api.js";
import { createOnce } from "../lib/creating.js";
import { sentence } from "../lib/format.js";
import { go, sessionLink } from "../lib/router.js";
import { Store, useStore } from "../lib/store.js";
import { html, useState } from "../lib/ui.js";
import { Dialog } from "../parts/dialog.js";
import { Check } from "../parts/fields.js";
import { Notice } from "../parts/notices.js";
import { toastFailure } from "../parts/toast.js";
import { Workspace, useWorkspaces, workspaceId } from "../parts/workspace.js";
import { tell } from "../session/move-dialogs.js";

// The refusal of a directory without Git ends by naming the field that overrules it.
const IN_PLACE = /[^.]*`allow_omitted_non_git`.*$/;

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
  const [withoutGit, setWithoutGit] = useState(null);
  const [workspace, setWorkspace] = useState();
  const workspaces = useWorkspaces();
  async function adopt() {
    const adopted = await createOnce("/imports", {
      harness: agent,
      session: id,
      workspace_id: await workspaceId(workspaces, workspace),
      include_uncommitted: bringsWork,
      allow_omitted_non_git: Boolean(withoutGit),
    }).catch((error) => {
      if (!IN_PLACE.test(error.message)) throw error;
      setWithoutGit(error.message.replace(IN_PLACE, ""));
    });
    if (!adopted) return false;
    tell(adopted);
    await post(sessionPath(adopted.session_id, "/resume")).catch(toastFailure);
    go(sessionLink(adopted.session_id));
  }
  return html`<${Dialog} title="Adopt this session" confirm=${withoutGit ? "Adopt in place" : "Adopt"} onConfirm=${adopt} onClose=${() => wanted.set(null)}>
    ${withoutGit
      ? html`<${Notice} tone="waiting">${sentence(withoutGit)} The agent would change that directory itself.<//>`
      : html`<p>Mjolnir carries its conversation on in a checkout of its own, and leaves the original untouched. Quit the agent in its terminal first.</p>
          <${Check} label="Bring its uncommitted changes" checked=${bringsWork} onChange=${setBringsWork} />`}
    <${Workspace} workspaces=${workspaces} value=${workspace} onChange=${setWorkspace} />
  <//>`;
}
