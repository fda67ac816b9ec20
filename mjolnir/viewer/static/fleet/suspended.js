// The sessions that have been put away, which the live fleet leaves out.
import { get } from "../lib/api.js";
import { visible } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { sessionLink } from "../lib/router.js";
import { Store, useStore } from "../lib/store.js";
import { html } from "../lib/ui.js";
import { Icon } from "../parts/icon.js";
import { Ago, Loaded } from "../parts/notices.js";

const unfolded = new Store(false);

export function Suspended({ fleet }) {
  const isOpen = useStore(unfolded);
  return html`<details class="fold" open=${isOpen} onToggle=${(event) => unfolded.set(event.target.open)}>
    <summary><${Icon} name="chevron" />Suspended sessions</summary>
    ${isOpen && html`<${List} fleet=${fleet} />`}
  </details>`;
}

function List({ fleet }) {
  const live = useStore(fleet, (now) => now.members?.filter((member) => member.managed).length);
  const listing = useLoad(async () => {
    const { sessions } = await get("/sessions");
    return sessions
      .filter((view) => view.lifecycle === "suspended" && !view.parent_session_id)
      .sort((a, b) => b.updated_at.localeCompare(a.updated_at));
  }, [live]);
  const row = (view) =>
    html`<li key=${view.id}>
      <a data-row href=${sessionLink(view.id)}>
        <span class="grow">${visible(view.title)}</span>
        <small>${view.status !== "suspended" && `${view.status} · `}${view.profile_id} · <${Ago} at=${Date.parse(view.updated_at)} /></small>
      </a>
    </li>`;
  return html`<${Loaded} from=${listing}>
    ${(views) =>
      html`<ul class="card listing">
        ${views.length ? views.map(row) : html`<li class="muted">None. Suspending a session frees its checkout and keeps its work.</li>`}
      </ul>`}
  <//>`;
}
