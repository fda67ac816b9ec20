// The ports that a session listens on, each with a link to its preview.
import { get, post, sessionPath } from "../lib/api.js";
import { visible } from "../lib/format.js";
import { useAction, useLoad } from "../lib/hooks.js";
import { html, useEffect } from "../lib/ui.js";
import { Empty, Loaded, Problem } from "../parts/notices.js";
import { toast } from "../parts/toast.js";

const LOOK_MS = 2000;
const IS_LOCAL = /(^|\.)localhost$|^127\.0\.0\.1$|^\[::1\]$/.test(location.hostname);

export function Previews({ view }) {
  const listing = useLoad(() => get(sessionPath(view.id, "/ports")), [view.lifecycle]);
  const action = useAction();
  // No system tells of a new listener, so it looks again, but only while somebody is watching.
  useEffect(() => {
    if (!listing.value) return;
    const timer = setInterval(() => document.hidden || listing.reload(), LOOK_MS);
    return () => clearInterval(timer);
  }, [listing.value]);
  async function revoke() {
    await post(sessionPath(view.id, "/ports/revoke"));
    listing.reload();
    toast("The earlier addresses no longer work");
  }
  function list({ ports }) {
    if (!ports.length) {
      return html`<${Empty} icon="search" title="Nothing is listening">
        <p>Start a server in the terminal, or ask the agent to. It shows here once it listens.</p>
      <//>`;
    }
    return html`<ul class="previews">${ports.map((each) => html`<${Port} key=${each.port} ...${each} />`)}</ul>
      <p class="muted">Whoever has one of these addresses, and can reach this machine, can open it.</p>
      <${Problem} error=${action.error} />
      <div class="buttons"><button aria-busy=${action.isBusy} onClick=${() => action.run(revoke)}>Revoke the addresses</button></div>`;
  }
  return html`<div class="pane stack"><${Loaded} from=${listing}>${list}<//></div>`;
}

function Port({ port, program, url, local_url: localUrl }) {
  return html`<li>
    <b>${port}</b><span class="muted">${visible(program)}</span>
    <a class="button primary" href=${IS_LOCAL ? localUrl : url} target="_blank" rel="noreferrer" aria-label="Open port ${port}">Open</a>
  </li>`;
}
