// The landing queues: all of them below the fleet, and one session's place on its own page.
import { call, get, queryString, request } from "../lib/api.js";
import { printed, sentence, visible } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { sessionLink } from "../lib/router.js";
import { useStore } from "../lib/store.js";
import { keepConnected } from "../lib/stream.js";
import { html, useEffect, useState } from "../lib/ui.js";
import { Notice } from "../parts/notices.js";
import { toastFailure } from "../parts/toast.js";

const RECENT_MS = 86_400_000;
const MOST_ENDED = 5;
const TONES = { fixing: "waiting", waiting: "waiting", failed: "error", landed: "ready" };

/** In the order of their arrival. Without a session, they are everyone's. */
function useLandings(session_id) {
  const [landings, setLandings] = useState([]);
  async function follow(signal) {
    for (let found = {}; ; setLandings(found.landings)) {
      const query = queryString({ session_id, after_revision: found.revision });
      found = await (await request("GET", `/landings${query}`, { signal })).json();
    }
  }
  // The shell says when the daemon is out of reach.
  useEffect(() => keepConnected(follow, () => {}), [session_id]);
  return landings;
}

function inWords({ state, branch, commit, reason, rounds, max_rounds }) {
  const words = {
    queued: `queued for ${branch}`,
    checking: `checking it on ${branch}`,
    fixing: `back with the agent, round ${rounds} of ${max_rounds}: ${reason}`,
    waiting: `waiting to land: ${reason}`,
    pushing: `pushing ${branch}`,
    landed: `landed on ${branch} as ${commit?.slice(0, 8)}${reason ? `, but ${reason}` : ""}`,
    failed: `kept out, with its work intact: ${reason}`,
  };
  return sentence(words[state] ?? state);
}

function TakeOut({ landing }) {
  const cancel = () => call("DELETE", `/landings/${landing.landing_id}`).catch(toastFailure);
  return !landing.ended_at_ms && html`<button onClick=${cancel}>Take out</button>`;
}

/** Those under way, and then the last few to end. */
export function LandingQueue({ fleet }) {
  const latest = [...new Map(useLandings().map((each) => [each.session_id, each])).values()];
  const unfinished = latest.filter((each) => !each.ended_at_ms).sort((a, b) => a.created_at_ms - b.created_at_ms);
  const ended = latest
    .filter((each) => each.state !== "cancelled" && each.ended_at_ms > Date.now() - RECENT_MS)
    .sort((a, b) => b.ended_at_ms - a.ended_at_ms);
  const shown = [...unfinished, ...ended.slice(0, MOST_ENDED)];
  const titles = useTitles(fleet, shown.map((each) => each.session_id));
  const listed = shown.filter((each) => titles.has(each.session_id));
  if (!listed.length) return null;
  return html`<section aria-label="Landing queue">
    <h2 class="group">Landing queue <small>${unfinished.length} under way</small></h2>
    <ul class="card entries">
      ${listed.map(
        (each) =>
          html`<li key=${each.landing_id}>
            <i class="dot ${TONES[each.state] ?? "working"}" />
            <div class="what grow">
              <b><a href=${sessionLink(each.session_id)}>${visible(titles.get(each.session_id))}</a></b>
              <small>${visible(each.repository.split("/").at(-1))} · ${inWords(each)}</small>
            </div>
            <${TakeOut} landing=${each} />
          </li>`,
      )}
    </ul>
  </section>`;
}

/** The fleet leaves out suspended sessions. One that was destroyed has no title. */
function useTitles(fleet, ids) {
  const live = useStore(fleet, (now) => now.members) ?? [];
  const absent = ids.filter((id) => !live.some((each) => each.id === id));
  const stored = useLoad(async () => (absent.length ? (await get("/sessions")).sessions : []), absent).value ?? [];
  return new Map([...stored, ...live].map((each) => [each.id, each.title]));
}

/** How its last landing ended is news only until the session is next prompted. */
export function LandingNotice({ view }) {
  const last = useLandings(view.id).at(-1);
  const isKeptOut = last?.state === "failed" && last.ended_at_ms > view.prompted_at_ms;
  if (!last || (last.ended_at_ms && !isKeptOut && !(last.state === "landed" && view.landed))) return null;
  return html`<${Notice} tone=${TONES[last.state]} action=${html`<${TakeOut} landing=${last} />`}>
    ${inWords(last)} ${isKeptOut && last.output && html`<pre class="script" tabindex="0">${printed(last.output)}</pre>`}
  <//>`;
}
