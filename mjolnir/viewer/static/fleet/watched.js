// A session that this page can see, and cannot steer.
import { post, sessionPath } from "../lib/api.js";
import { grams, moment, visible } from "../lib/format.js";
import { go } from "../lib/router.js";
import { useStore } from "../lib/store.js";
import { html, useLayoutEffect } from "../lib/ui.js";
import { Icon } from "../parts/icon.js";
import { Empty, Loading, Notice } from "../parts/notices.js";
import { Plan } from "../parts/plan.js";
import { toastFailure } from "../parts/toast.js";
import { Facts, Heading, Helpers, factsOf, useMember } from "./member.js";
import { addressOf, questionOf, titleOf } from "./members.js";

/** Until its first prompt an agent goes by its process, and then by its conversation. */
function successorOf(id, members = []) {
  if (members.some((each) => each.id === id)) return undefined;
  const placeholderOf = ({ source, pid }) => `${source ? `${source}:` : ""}proc-${pid}`;
  return members.find((each) => !each.parent_id && placeholderOf(each) === id);
}

/** `Action` is given the member, and offers what else can be done with it. */
export function WatchedPage({ place, fleet, Action }) {
  const member = useMember(fleet, place.id);
  const isKnown = useStore(fleet, (now) => Boolean(now.members));
  const successor = useStore(fleet, (now) => successorOf(place.id, now.members));
  useLayoutEffect(() => {
    if (successor) go(addressOf(successor), { replace: true });
  }, [successor]);
  if (!isKnown || successor) return html`<${Loading} />`;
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
    <//>
    <div class="scrolls" tabindex="0">
      <div class="pane stack">
        ${question &&
        html`<${Notice} tone="waiting">
          <p class="asks">${visible(question)}</p>
          <small>Answer it ${member.managed ? "in its daemon's viewer" : "in its own terminal"}.</small>
        <//>`}
        ${error && html`<${Notice} tone="error">${visible(error)}<//>`}
        ${Action && html`<div class="buttons"><${Action} member=${member} /></div>`}
        ${tasks?.length > 0 && html`<${Plan} entries=${tasks} />`}
        <${Facts} facts=${[...readingsOf(metrics), ...factsOf(member)]} />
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
