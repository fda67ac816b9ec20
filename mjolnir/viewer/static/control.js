// The viewer on the control API's listener.
import { Adopt, Adopting, isAdoptable } from "./fleet/adopt.js";
import { Answer } from "./fleet/answer.js";
import { followControl } from "./fleet/from-control.js";
import { FleetPage } from "./fleet/page.js";
import { ControlQuota } from "./fleet/quota.js";
import { Suspended } from "./fleet/suspended.js";
import { WatchedPage } from "./fleet/watched.js";
import { HistoryPage } from "./history/page.js";
import { bearer, send, signedOut } from "./lib/api.js";
import { recall } from "./lib/local-storage.js";
import { Store, useStore } from "./lib/store.js";
import { html, render, useLayoutEffect } from "./lib/ui.js";
import { ConsentNudge, ConsentPage } from "./pages/consent.js";
import { ConversationPage } from "./pages/conversation.js";
import { NewPage } from "./pages/new.js";
import { SearchPage } from "./pages/search.js";
import { SignIn } from "./pages/signin.js";
import { Icon } from "./parts/icon.js";
import { Empty } from "./parts/notices.js";
import { Shell } from "./parts/shell.js";
import { toastFailure } from "./parts/toast.js";
import { AlertsPage } from "./push/page.js";
import { startDelivering } from "./session/outbox.js";
import { SessionPage } from "./session/page.js";

const fleet = new Store({});

function Fleet() {
  const start = html`<a class="button primary" href="#/new"><${Icon} name="plus" />New session</a>`;
  const empty = html`<${Empty} icon="fleet" title="No agent is running">
    <p>Start one here or with <code>mj new</code>. Those that you start by hand show too, with your <a href="#/consent">consent</a>.</p>
  <//>`;
  const above = html`<${ConsentNudge} /><${ControlQuota} fleet=${fleet} />`;
  const below = html`<${Suspended} fleet=${fleet} />`;
  return html`<${FleetPage} ...${{ fleet, Answer, empty, above, below }} action=${start} />`;
}

const Adoption = ({ member: { agent, id, parent_id } }) =>
  isAdoptable(agent) && !parent_id && html`<${Adopt} agent=${agent} id=${id} />`;
const Watched = (props) => html`<${WatchedPage} ...${props} Action=${Adoption} />`;

const PAGES = {
  "": { View: Fleet, title: "Fleet", icon: "fleet", key: "f" },
  new: { View: NewPage, title: "New", icon: "plus", key: "n" },
  search: { View: SearchPage, title: "Search", icon: "search", key: "/" },
  history: { View: HistoryPage, title: "History", icon: "chart", key: "h" },
  consent: { View: ConsentPage, title: "Consent", icon: "shield" },
  alerts: { View: AlertsPage, title: "Alerts", icon: "bell" },
  session: { View: SessionPage, title: "Session" },
  watched: { View: Watched, title: "Session" },
  conversation: { View: ConversationPage, title: "Conversation" },
};

function SignedIn() {
  useLayoutEffect(() => followControl(fleet), []);
  const leave = () => send("DELETE", "/auth/session").then(() => signedOut.set(true), toastFailure);
  const controls = html`<button class="quiet" onClick=${leave}>
    <${Icon} name="leave" /><span class="label">Sign out</span>
  </button>`;
  return html`<${Shell} pages=${PAGES} fleet=${fleet} controls=${controls} /><${Adopting} />`;
}

/** The daemon may send a browser on to an address whose cookies no other server shares. */
async function signIn(body) {
  const onward = (await send("POST", "/auth/session", { body })).headers.get("Location");
  if (onward) location.replace(onward + location.hash);
  else signedOut.set(false);
}

function Viewer() {
  const enter = (code) => signIn({ code });
  if (!useStore(signedOut)) return html`<${SignedIn} />`;
  return html`<${SignIn} field=${{ label: "Six-digit code", inputmode: "numeric" }} onSubmit=${enter}>
    Run <code>mj phone</code> for the code, or <code>mj open</code> to sign in without one.
  <//>`;
}

bearer.set(recall("page-key", null));
const ticket = new URLSearchParams(location.search).get("ticket");
if (ticket) {
  history.replaceState(null, "", `/${location.hash}`);
  await signIn({ ticket }).catch(toastFailure);
}
// If the daemon does not answer, the page says so and keeps trying.
const status = await send("GET", "/auth/session").then((reply) => reply.json(), () => ({}));
signedOut.set(status.signed_in === false);
startDelivering();
render(html`<${Viewer} />`, document.getElementById("app"));
