// A session that this page can see, and cannot steer.
import { post, sessionPath } from "../lib/api.js";
import { grams, moment, visible } from "../lib/format.js";
import { useStore } from "../lib/store.js";
import { html } from "../lib/ui.js";
import { Icon } from "../parts/icon.js";
import { Empty, Loading, Notice } from "../parts/notices.js";
import { Plan } from "../parts/plan.js";
import { toastFailure } from "../parts/toast.js";
import { Facts, Heading, Helpers, factsOf, useMember } from "./member.js";
import { questionOf, titleOf } from "./members.js";

/** `Action` is given the member, and goes in its heading. */
export function WatchedPage({ place, fleet, Action }) {
  const member = useMember(fleet, place.id);
  const isKnown = useStore(fleet, (now) => Boolean(now.members));
  if (!isKnown) return html`<${Loading} />`;
  if (!member) {
    return html`<${Empty} icon="eye" title="This session has ended">
      <a class="button" href="#/">Back to the fleet</a>
    <//>`;
  }
  const { error, metrics = {} } = member;
  const question = questionOf(member);
  const tasks = metrics.tasks?.map(({ status, subject }) => ({ status, content: subject }));
  const focus = () => post(sessionPath(member.id, "/focus")).catch(toastFailure);
  return html`<div class="session">
    <${Heading} title=${titleOf(member)} member=${member}>
      ${member.has_terminal && html`<button onClick=${focus}><${Icon} name="terminal" />Focus</button>`}
      ${Action && html`<${Action} member=${member} />`}
    <//>
    <div class="scrolls" tabindex="0">
      <div class="pane stack">
        ${question &&
        html`<${Notice} tone="waiting">
          <p class="asks">${visible(question)}</p>
          <small>Answer it ${member.managed ? "in its daemon's viewer" : "in its own terminal"}.</small>
        <//>`}
        ${error && html`<${Notice} tone="error">${visible(error)}<//>`}
        ${tasks?.length > 0 && html`<${Plan} entries=${tasks} />`}
        <${Facts} facts=${[...factsOf(member), ...readingsOf(metrics)]} />
        <${Helpers} fleet=${fleet} id=${member.id} />
      </div>
    </div>
  </div>`;
}

const readingsOf = (metrics) => [
  ["Last said", metrics.last_assistant_text],
  ["Using", metrics.last_open_tool_names?.join(", ")],
  ["Expected to finish", metrics.task_completion_eta && moment(metrics.task_completion_eta * 1000)],
  ["Confidence", metrics.execution_confidence_tooltip],
  ["Cache", metrics.cache_bloat_explanation],
  ["Estimated CO₂e", metrics.estimated_co2_grams && grams(metrics.estimated_co2_grams)],
];
