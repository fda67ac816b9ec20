// One session in a list, and one that needs a person.
import { conflictsInBrief } from "../landing/conflicts.js";
import { visible } from "../lib/format.js";
import { html, memo } from "../lib/ui.js";
import { Ago } from "../parts/notices.js";
import { Context, Cost, State, Strip } from "./gauges.js";
import { addressOf, helpersOf, projectOf, questionOf, sinceOf, titleOf } from "./members.js";

/** Who runs it and where, in a few words. */
export function Traits({ member, withProject }) {
  const { machine, target_id, queued_prompts, quota } = member;
  const words = [
    withProject && projectOf(member),
    member.profile_id ?? member.agent,
    member.model,
    member.branch,
    target_id !== "localhost" && target_id,
    member.subagents && helpersOf(member),
    queued_prompts > 0 && `${queued_prompts} queued`,
    quota?.used_percent >= 80 && `${Math.round(quota.used_percent)}% of quota`,
  ];
  return html`<small class="traits">
    ${machine && html`<span class="tag machine">${visible(machine)}</span>`}
    ${!machine && !member.managed && html`<span class="tag">watched</span>`}
    ${visible(words.filter(Boolean).join(" · "))}
  </small>`;
}

function Summary({ member, withProject }) {
  const pause = member.hold?.message ?? member.quota_recovery?.notice;
  return html`<a class="row" data-row href=${addressOf(member)}>
    <${State} member=${member} />
    <span class="what">
      <b>${visible(titleOf(member))}</b>
      <${Traits} member=${member} withProject=${withProject} />
      ${pause && html`<small class="waiting">${visible(pause)}</small>`}
      ${member.conflicts?.length > 0 && html`<small class="waiting">${visible(conflictsInBrief(member.conflicts))}</small>`}
    </span>
    <${Strip} spans=${member.strip} />
    <${Context} context=${member.context} />
    <${Cost} member=${member} />
    <${Ago} at=${sinceOf(member)} />
  </a>`;
}

export const Row = memo(({ member }) => html`<li><${Summary} member=${member} /></li>`);

/** `Answer` takes over from the plain question where this page can reply. */
export const Call = memo(({ member, Answer }) => {
  const words = member.state === "error" ? member.error : questionOf(member);
  const asked = words && html`<p class="asks">${visible(words)}</p>`;
  return html`<li class="card call ${member.state}">
    <${Summary} member=${member} withProject />
    <div class="stack">
      ${Answer && member.lifecycle ? html`<${Answer} member=${member}>${asked}<//>` : asked}
    </div>
  </li>`;
});
