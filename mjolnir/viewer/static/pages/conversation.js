// A conversation that search has found, and the ways to carry it on.
import { Adopt, isAdoptable } from "../fleet/adopt.js";
import { Heading } from "../fleet/member.js";
import { get } from "../lib/api.js";
import { createOnce } from "../lib/creating.js";
import { plural } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { go, link, sessionLink } from "../lib/router.js";
import { html, useState } from "../lib/ui.js";
import { Dialog } from "../parts/dialog.js";
import { Text } from "../parts/fields.js";
import { Markdown } from "../parts/markdown.js";
import { Loaded } from "../parts/notices.js";
import { lookAt } from "../parts/placement.js";
import { Workspace, useWorkspaces, workspaceId } from "../parts/workspace.js";
import { tell, usePlacement } from "../session/move-dialogs.js";
import { marked } from "./search.js";

const wikiPath = (id, rest = "") => `/wiki/sessions/${encodeURIComponent(id)}${rest}`;
const STANDINGS = { mine: "A session", archived: "Archived", native: "Started by hand" };

export function ConversationPage({ place }) {
  const entry = useLoad(() => get(wikiPath(place.id)), []);
  return html`<${Loaded} from=${entry}>${(value) => html`<${Entry} entry=${value} q=${place.query.q} from=${place.query.from} />`}<//>`;
}

function Entry({ entry, q, from }) {
  const [isRestoring, setIsRestoring] = useState(false);
  const { wiki_id: id, status, tool } = entry;
  const note = [STANDINGS[status], entry.project, entry.profile_id ?? tool].filter(Boolean).join(" · ");
  const back = from === "watched" ? link(["watched", entry.native_id]) : link(["search"], { q });
  return html`<div class="session">
    <${Heading} title=${entry.title || "Untitled"} note=${note} back=${back} />
    <div class="scrolls" tabindex="0">
      <div class="pane stack">
        <div class="buttons">
          ${status === "mine"
            ? html`<a class="button primary" href=${sessionLink(entry.mjolnir_session_id)}>Open the session</a>`
            : html`<button onClick=${() => setIsRestoring(true)}>Continue from a summary…</button>`}
          ${status === "native" && isAdoptable(tool) && html`<${Adopt} agent=${tool} id=${entry.native_id} />`}
        </div>
        ${q && html`<${Hits} id=${id} q=${q} />`}
        <${Brief} id=${id} />
      </div>
    </div>
    ${isRestoring && html`<${Restore} entry=${entry} onClose=${() => setIsRestoring(false)} />`}
  </div>`;
}

function Hits({ id, q }) {
  const hits = useLoad(() => get(wikiPath(id, "/hits"), { q, per_message_chars: 600 }), [q]);
  const gap = (number) => number > 0 && html`<p class="aside-note">${plural(number, "other message")}</p>`;
  const block = ({ role, text, omitted_before }) =>
    html`${gap(omitted_before)}<p class="lines"><span class="tag">${role}</span> ${marked(text, q)}</p>`;
  return html`<${Loaded} from=${hits}>
    ${({ blocks, omitted_after }) =>
      blocks.length > 0 &&
      html`<section>
        <h2 class="group">Matches</h2>
        <div class="card padded stack">${blocks.map(block)}${gap(omitted_after)}</div>
      </section>`}
  <//>`;
}

function Brief({ id }) {
  const brief = useLoad(() => get(wikiPath(id, "/brief")), []);
  return html`<section>
    <h2 class="group">Its start and its end</h2>
    <${Loaded} from=${brief}>${({ markdown }) => html`<div class="card padded"><${Markdown} text=${markdown} /></div>`}<//>
  </section>`;
}

function Restore({ entry, onClose }) {
  const [place, controls] = usePlacement({ profile_id: entry.profile_id, target_id: entry.target_template_id });
  const [directory, setDirectory] = useState("");
  const [workspaces, [workspace, setWorkspace]] = [useWorkspaces(), useState()];
  async function restore() {
    const workspace_id = await workspaceId(workspaces, workspace);
    const found = directory.trim() ? await lookAt(directory, place.target_id) : null;
    const body = { ...place, workspace_id, project_directory: found?.directory };
    const created = await createOnce(wikiPath(entry.wiki_id, "/restore"), body);
    tell(created);
    go(sessionLink(created.session_id));
  }
  return html`<${Dialog} title="Continue from a summary" confirm="Start session" onConfirm=${restore} onClose=${onClose}>
    <p>A new session's agent is told what was said. It starts from the project as that is now.</p>
    ${controls}
    <${Text} label="Directory" placeholder="As before" value=${directory} onChange=${setDirectory} />
    <${Workspace} workspaces=${workspaces} value=${workspace} onChange=${setWorkspace} />
  <//>`;
}
