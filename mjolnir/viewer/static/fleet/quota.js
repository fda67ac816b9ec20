// How much of each subscription is used.
import { get } from "../lib/api.js";
import { duration, visible } from "../lib/format.js";
import { useClock, useLoad } from "../lib/hooks.js";
import { useStore } from "../lib/store.js";
import { html } from "../lib/ui.js";
import { Meter } from "./gauges.js";

/** Asked for again whenever a reading changes. */
export function ControlQuota({ fleet }) {
  const signs = useStore(fleet, (now) => now.quotaVersion);
  const report = useLoad(() => get("/quota"), [signs]);
  const accounts = (report.value?.accounts ?? []).map(({ account, profiles, windows }) => ({
    name: profiles.map((profile) => profile.id).join(", ") || account.split(":")[0],
    note: profiles.find((profile) => profile.hold)?.hold.message,
    windows: windows.filter((window) => !window.stale),
  }));
  return html`<${Quotas} accounts=${accounts} />`;
}

/** The newest reading of each agent on each machine. */
export function MonitorQuota({ fleet }) {
  const members = useStore(fleet, (now) => now.members) ?? [];
  const readings = members
    .filter((member) => member.metrics.rate_limit?.windows)
    .sort((a, b) => a.metrics.rate_limit.sampled_at - b.metrics.rate_limit.sampled_at)
    .map(({ agent, machine, metrics }) => [machine ? `${agent} on ${machine}` : agent, metrics.rate_limit]);
  const accounts = [...new Map(readings)].sort().map(([name, { windows }]) => ({
    name,
    windows: windows
      .map((window) => ({ ...window, resets_at_ms: window.resets_at * 1000 }))
      .filter((window) => !window.resets_at || window.resets_at_ms > Date.now()),
  }));
  return html`<${Quotas} accounts=${accounts} />`;
}

function Quotas({ accounts }) {
  const read = accounts.filter((account) => account.windows.length);
  if (!read.length) return null;
  return html`<ul class="quotas" aria-label="Quota">
    ${read.map(
      ({ name, note, windows }) =>
        html`<li key=${name} class="card">
          <b>${visible(name)} <span class="muted">quota</span></b>
          ${windows.map((window) => html`<${Window} ...${window} />`)}
          ${note && html`<small class="waiting">${visible(note)}</small>`}
        </li>`,
    )}
  </ul>`;
}

function Window({ used_percent: used, window_minutes: minutes, resets_at_ms: resets }) {
  const left = useClock((now) => resets && duration(Math.max((resets - now) / 1000, 60), resets - now > 3_600_000 ? 2 : 1));
  const tone = used >= 90 ? "critical" : used >= 75 ? "caution" : "safe";
  return html`<span class="window">
    ${minutes > 0 && html`<small>${duration(minutes * 60, 1)}</small>`}
    <${Meter} percent=${used} tone=${tone}>${Math.round(used)}%<//>
    ${Boolean(left) && html`<small>resets in ${left}</small>`}
  </span>`;
}
