// A session's state, history, context and cost, each at a glance.
import { count, dollars, duration } from "../lib/format.js";
import { useClock } from "../lib/hooks.js";
import { html } from "../lib/ui.js";
import { stateOf } from "./members.js";

const [SHORTEST_STRIP_MS, LONGEST_STRIP_MS] = [60_000, 3_600_000];

export const State = ({ member }) =>
  html`<span class="state ${member.state}"><i class="dot ${member.state}" />${stateOf(member)}</span>`;

export function Meter({ percent, tone, title, children }) {
  return html`<span class="meter ${tone}" title=${title}>
    <i style=${{ "--share": `${Math.min(percent, 100)}%` }} />${children}
  </span>`;
}

export function Context({ context }) {
  if (!context) return html`<span class="meter" />`;
  const title = `Context: ${count(context.tokens)} of ${count(context.window)} tokens`;
  return html`<${Meter} percent=${context.percent} tone="ring ${context.pressure}" title=${title}>
    ${Math.round(context.percent)}% context
  <//>`;
}

export function Cost({ member: { cost_usd, tokens } }) {
  const amount = cost_usd === undefined ? `${count(tokens)} tok` : dollars(cost_usd);
  const title = `${count(tokens)} tokens${cost_usd === undefined ? ", with no known price" : ""}`;
  return html`<span class="cost" title=${title}>${(tokens > 0 || cost_usd > 0) && amount}</span>`;
}

/** Its states since it was first seen, for up to an hour. The right end is now. */
export function Strip({ spans }) {
  const lengthAt = (now) =>
    Math.min(Math.max(now - spans[0].since_ms, SHORTEST_STRIP_MS), LONGEST_STRIP_MS);
  const stops = useClock((now) => {
    const place = (at) => Math.round(Math.min(100 - (100 * (now - at)) / lengthAt(now), 97));
    const from = spans.map((span) => Math.max(place(span.since_ms), 0));
    const bands = spans.map(({ state }, n) => `var(--${state}) ${from[n]}% ${from[n + 1] ?? 100}%`);
    return [`transparent ${from[0]}%`, ...bands].join();
  });
  const title = `Its states over the last ${duration(lengthAt(Date.now()) / 1000, 1)}`;
  const style = { backgroundImage: `linear-gradient(90deg, ${stops})` };
  return html`<span class="strip" title=${title} style=${style} />`;
}
