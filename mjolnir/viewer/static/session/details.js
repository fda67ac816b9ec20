// A session's figures, its place and its sub-agents.
import { Facts, Helpers, factsOf, useMember } from "../fleet/member.js";
import { bytes, count, dollars, moment } from "../lib/format.js";
import { link } from "../lib/router.js";
import { html } from "../lib/ui.js";
import { Icon } from "../parts/icon.js";
import { Problem } from "../parts/notices.js";

export function Details({ view, fleet }) {
  const { checkpoint, budget } = view;
  const member = useMember(fleet, view.id);
  const limits = [
    budget?.usd !== undefined && dollars(budget.usd),
    budget?.tokens !== undefined && `${count(budget.tokens)} tokens`,
  ];
  const facts = [
    ["Agent", `${view.profile_id} (${view.harness_kind})`],
    ["Runs on", view.target_id],
    ...(member ? factsOf(member) : []),
    ["Budget", limits.filter(Boolean).join(" or ")],
    ["Checkout", view.checkout_notices?.join(" ")],
    ["Created", moment(view.created_at)],
    ["Recovery copy", checkpoint && `${moment(checkpoint.created_at)}, ${bytes(checkpoint.bytes)}`],
    ["Not in that copy", checkpoint?.left_out.join("; ")],
    ["Id", view.id],
  ];
  const spend = link(["history"], { scope: `session:${view.id}`, group: "model", range: "month" });
  return html`<div class="pane stack">
    <${Problem} error=${view.checkpoint_error} />
    <${Helpers} fleet=${fleet} id=${view.id} />
    <${Facts} facts=${facts} />
    <div class="buttons"><a class="button" href=${spend}><${Icon} name="chart" />Its spend over time</a></div>
  </div>`;
}
