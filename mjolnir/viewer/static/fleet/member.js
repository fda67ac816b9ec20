// What the fleet knows of one session: its heading, its figures and its sub-agents.
import { count, dollars, duration, visible } from "../lib/format.js";
import { useStore } from "../lib/store.js";
import { html } from "../lib/ui.js";
import { Icon } from "../parts/icon.js";
import { Context, Cost, State } from "./gauges.js";
import { Row, Traits } from "./row.js";

export const useMember = (fleet, id) =>
  useStore(fleet, (now) => now.members?.find((member) => member.id === id));

/** `note` describes a session that is not in the fleet. The children are its actions. */
export function Heading({ title, member, note, back = "#/", children }) {
  return html`<header class="heading">
    <a class="button quiet square" href=${back} aria-label="Back"><${Icon} name="back" /></a>
    <div class="what">
      <h1>${visible(title)}</h1>
      <div>
        ${member
          ? html`<${State} member=${member} /><${Traits} member=${member} withProject />`
          : html`<small>${visible(note)}</small>`}
      </div>
    </div>
    ${member && html`<span class="desk gauges"><${Context} context=${member.context} /><${Cost} member=${member} /></span>`}
    ${children}
  </header>`;
}

/** Each of `facts` is `[name, value]`, and is left out if it has no value. */
export function Facts({ facts }) {
  return html`<dl class="card facts">
    ${facts
      .filter(([, value]) => value)
      .map(([name, value]) => html`<div><dt>${name}</dt><dd>${visible(value)}</dd></div>`)}
  </dl>`;
}

export function factsOf({ context, quota, tokens, cost_usd, ...member }) {
  const span = quota?.window_minutes ? ` of the ${duration(quota.window_minutes * 60, 1)} window` : "";
  return [
    ["Machine", member.machine],
    ["Model", member.model],
    ["Cost", tokens && (cost_usd === undefined ? "No known price" : dollars(cost_usd))],
    ["Tokens", tokens && count(tokens)],
    ["Context", context && `${count(context.tokens)} of ${count(context.window)} tokens`],
    ["Quota", quota && `${Math.round(quota.used_percent)}%${span}`],
    ["Branch", member.branch],
    ["Directory", member.directory],
    ["Process", member.pid],
  ];
}

export function Helpers({ fleet, id }) {
  const helpers = useStore(fleet, (now) => now.members)?.filter((each) => each.parent_id === id);
  if (!helpers?.length) return null;
  return html`<section>
    <h2 class="group">Sub-agents <small>${helpers.length}</small></h2>
    <ul class="card rows">${helpers.map((each) => html`<${Row} key=${each.id} member=${each} />`)}</ul>
  </section>`;
}
