// The viewer on a hub: every machine's sessions, read-only.
import { followHub } from "./fleet/from-hub.js";
import { Machines, Offline, machines } from "./fleet/machines.js";
import { FleetPage } from "./fleet/page.js";
import { MonitorQuota } from "./fleet/quota.js";
import { WatchedPage } from "./fleet/watched.js";
import { bearer, leave, post, request, signedOut } from "./lib/api.js";
import { recall, remember } from "./lib/local-storage.js";
import { Store, useStore } from "./lib/store.js";
import { html, render, useLayoutEffect } from "./lib/ui.js";
import { SignIn } from "./pages/signin.js";
import { Empty } from "./parts/notices.js";
import { Shell } from "./parts/shell.js";
import { SignOut } from "./parts/sign-out.js";
import { AlertsPage } from "./push/page.js";
import { isSubscribed, unsubscribe } from "./push/subscription.js";

const PAIRING_CODE = /^\w{4}[- ]?\w{4}$/;
const TOKEN = /^[!-~]+$/;

const fleet = new Store({});

const useOffline = () => useStore(machines).filter((each) => !each.isOnline);

function Fleet() {
  const offline = useOffline();
  const empty = offline.length
    ? html`<${Offline} machines=${offline} />`
    : html`<${Empty} icon="fleet" title="No agent is running">
        <p>The sessions of every machine that publishes to this hub show here.</p>
      <//>`;
  const above = html`<${Machines} /><${MonitorQuota} fleet=${fleet} />`;
  return html`<${FleetPage} ...${{ fleet, empty, above }} />`;
}

function Watched(props) {
  const own = useOffline().find((each) => props.place.id?.startsWith(`${each.id}:`));
  if (!own) return html`<${WatchedPage} ...${props} />`;
  return html`<${Offline} machines=${[own]}><a class="button" href="#/">Back to the fleet</a><//>`;
}

const PAGES = {
  "": { View: Fleet, title: "Fleet", icon: "fleet", key: "f" },
  alerts: { View: AlertsPage, title: "Alerts", icon: "bell" },
  watched: { View: Watched, title: "Session" },
};

/** A hub that is out of reach does not keep a person signed in. */
async function signOut() {
  await isSubscribed().then((is) => is && unsubscribe()).catch(() => {});
  leave();
}

function SignedIn() {
  useLayoutEffect(() => followHub(fleet, bearer.value), []);
  const controls = bearer.value && html`<${SignOut} onClick=${signOut} />`;
  return html`<${Shell} pages=${PAGES} fleet=${fleet} controls=${controls} source="hub" />`;
}

async function enter(typed) {
  bearer.set(null);
  if (!PAIRING_CODE.test(typed) && !TOKEN.test(typed)) throw new Error("That is neither a pairing code nor a token.");
  const pair = () => post("/push/pair", { code: typed, label: "browser" });
  bearer.set(PAIRING_CODE.test(typed) ? (await pair()).token : typed);
  await request("GET", "/agents");
  remember("hub-token", bearer.value);
  signedOut.set(false);
}

function Viewer() {
  if (!useStore(signedOut)) return html`<${SignedIn} />`;
  return html`<${SignIn} field=${{ label: "Pairing code or token" }} onSubmit=${enter}>
    This hub shows its sessions only to browsers that have been paired with it.
  <//>`;
}

bearer.set(recall("hub-token", null));
render(html`<${Viewer} />`, document.getElementById("app"));
