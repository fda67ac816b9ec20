// The viewer on the control API's listener.
import { Adopt, Adopting, isAdoptable } from "./fleet/adopt.js";
import { Answer } from "./fleet/answer.js";
import { followControl } from "./fleet/from-control.js";
import { FleetPage } from "./fleet/page.js";
import { ControlQuota } from "./fleet/quota.js";
import { Suspended } from "./fleet/suspended.js";
import { WatchedPage } from "./fleet/watched.js";
import { HistoryPage } from "./history/lazy-page.js";
import { LandingQueue } from "./landing/queue.js";
import { bearer, leave, send, signedOut } from "./lib/api.js";
import { plural } from "./lib/format.js";
import { recall } from "./lib/local-storage.js";
import { link } from "./lib/router.js";
import { Store, useStore } from "./lib/store.js";
import { html, render, useLayoutEffect, useState } from "./lib/ui.js";
import { ConsentNudge, ConsentPage, consentChanged } from "./pages/consent.js";
import { ConversationPage } from "./pages/conversation.js";
import { NewPage } from "./pages/new.js";
import { SearchPage } from "./pages/search.js";
import { SignIn } from "./pages/signin.js";
import { Dialog } from "./parts/dialog.js";
import { Icon } from "./parts/icon.js";
import { Empty } from "./parts/notices.js";
import { Shell } from "./parts/shell.js";
import { SignOut } from "./parts/sign-out.js";
import { toastFailure } from "./parts/toast.js";
import { AlertsPage } from "./push/page.js";
import { outbox, startDelivering } from "./session/outbox.js";
import { SessionPage } from "./session/page.js";
import { TasksPage } from "./tasks/page.js";

const USED_LINK = "That link no longer works, since it has been used or is too old.";

const fleet = new Store({});
let linkProblem = null;

function Fleet() {
  const start = html`<a class="button primary" href="#/new"><${Icon} name="plus" />New session</a>`;
  const empty = html`<${Empty} icon="fleet" title="No agent is running">
    <p>Start one here or with <code>mj new</code>. Those that you start by hand show too, with your <a href="#/consent">consent</a>.</p>
  <//>`;
  const above = html`<${ConsentNudge} /><${ControlQuota} fleet=${fleet} />`;
  const below = html`<${LandingQueue} fleet=${fleet} /><${Suspended} fleet=${fleet} />`;
  return html`<${FleetPage} ...${{ fleet, Answer, empty, above, below }} action=${start} />`;
}

/** An agent that has had no prompt has no conversation yet. */
function Ways({ member: { agent, id, parent_id } }) {
  if (parent_id || (id.startsWith("proc-") && agent !== "aider")) return null;
  return html`<a class="button" href=${link(["conversation", id], { from: "watched" })}>Read the conversation</a>
    ${isAdoptable(agent) && html`<${Adopt} agent=${agent} id=${id} />`}`;
}

const Watched = (props) => html`<${WatchedPage} ...${props} Action=${Ways} />`;

const PAGES = {
  "": { View: Fleet, title: "Fleet", icon: "fleet", key: "f" },
  new: { View: NewPage, title: "New", icon: "plus", key: "n" },
  tasks: { View: TasksPage, title: "Tasks", icon: "tasks", key: "t" },
  search: { View: SearchPage, title: "Search", icon: "search", key: "/" },
  history: { View: HistoryPage, title: "History", icon: "chart", key: "h" },
  consent: { View: ConsentPage, title: "Consent", icon: "shield" },
  alerts: { View: AlertsPage, title: "Alerts", icon: "bell" },
  session: { View: SessionPage, title: "Session" },
  watched: { View: Watched, title: "Session" },
  conversation: { View: ConversationPage, title: "Conversation" },
};

const signOut = () => send("DELETE", "/auth/session").then(leave);

function SignedIn() {
  useLayoutEffect(() => followControl(fleet, consentChanged), []);
  const [isAsking, setIsAsking] = useState(false);
  const pressed = () => (outbox.value.length ? setIsAsking(true) : signOut().catch(toastFailure));
  return html`<${Shell} pages=${PAGES} fleet=${fleet} controls=${html`<${SignOut} onClick=${pressed} />`} />
    <${Adopting} />
    ${isAsking &&
    html`<${Dialog} title="Sign out?" confirm="Sign out" isDangerous onConfirm=${signOut} onClose=${() => setIsAsking(false)}>
      <p>This discards the ${plural(outbox.value.length, "prompt")} that this browser has not sent.</p>
    <//>`}`;
}

/** The daemon may send a browser on to an address whose cookies no other server shares. */
async function signIn(body) {
  const onward = (await send("POST", "/auth/session", { body })).headers.get("Location");
  if (onward) location.replace(onward + location.hash);
  else signedOut.set(false);
  linkProblem = null;
}

function Viewer() {
  const enter = (code) => signIn({ code });
  if (!useStore(signedOut)) return html`<${SignedIn} />`;
  return html`<${SignIn} field=${{ label: "Six-digit code", inputmode: "numeric" }} problem=${linkProblem} onSubmit=${enter}>
    Run <code>mj phone</code> for the code, or <code>mj open</code> to sign in without one.
  <//>`;
}

bearer.set(recall("page-key", null));
const arrival = new URLSearchParams(location.search);
if (arrival.size) history.replaceState(null, "", `/${location.hash}`);
if (arrival.get("link") === "used") linkProblem = USED_LINK;
if (arrival.has("ticket")) await signIn({ ticket: arrival.get("ticket") }).catch((error) => (linkProblem = error));
// If the daemon does not answer, the page says so and keeps trying.
const status = await send("GET", "/auth/session").then((reply) => reply.json(), () => ({}));
signedOut.set(status.signed_in === false);
startDelivering();
render(html`<${Viewer} />`, document.getElementById("app"));
