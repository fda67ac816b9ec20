// The viewer on the monitor's port, which shows sessions and cannot steer them.
import { followMonitor } from "./fleet/from-monitor.js";
import { FleetPage } from "./fleet/page.js";
import { MonitorQuota } from "./fleet/quota.js";
import { WatchedPage } from "./fleet/watched.js";
import { HistoryPage } from "./history/lazy-page.js";
import { Store } from "./lib/store.js";
import { html, render } from "./lib/ui.js";
import { ConsentNudge, ConsentPage, consentChanged } from "./pages/consent.js";
import { Empty } from "./parts/notices.js";
import { Shell } from "./parts/shell.js";

const fleet = new Store({});

function Fleet() {
  const empty = html`<${Empty} icon="eye" title="No agent is running">
    <p>Start one in a terminal and it shows here, once you have given <a href="#/consent">consent</a>.</p>
  <//>`;
  const above = html`<${ConsentNudge} /><${MonitorQuota} fleet=${fleet} />`;
  return html`<${FleetPage} ...${{ fleet, empty, above }} />`;
}

const PAGES = {
  "": { View: Fleet, title: "Fleet", icon: "fleet", key: "f" },
  history: { View: HistoryPage, title: "History", icon: "chart", key: "h" },
  consent: { View: ConsentPage, title: "Consent", icon: "shield" },
  watched: { View: WatchedPage, title: "Session" },
};

followMonitor(fleet, consentChanged);
render(html`<${Shell} pages=${PAGES} fleet=${fleet} />`, document.getElementById("app"));
