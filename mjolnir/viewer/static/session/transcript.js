// The conversation. Its box is laid out from the bottom, so the browser keeps it at the end.
import { holdCopies } from "../attachments/held.js";
import { duration, plural } from "../lib/format.js";
import { useAction, useClock } from "../lib/hooks.js";
import { html, useRef, useState } from "../lib/ui.js";
import { Icon } from "../parts/icon.js";
import { Empty, Problem } from "../parts/notices.js";
import { Item } from "./item.js";
import { enqueue } from "./outbox.js";

const STEPS = new Set(["tool", "thought"]);
const SHOWN_STEPS = 4;
const NEAR_END_PIXELS = 120;

export function Transcript({ conversation, view, items, hasEarlier, children }) {
  const box = useRef();
  const earlier = useAction();
  const [isAtEnd, setIsAtEnd] = useState(true);
  const open = new Set(view.pending_elicitations?.map((request) => request.id));
  const scrolled = () => setIsAtEnd((conversation.isAtEnd = box.current.scrollTop > -NEAR_END_PIXELS));
  return html`<div class="scroller" ref=${box} tabindex="0" role="region" aria-label="Conversation" onScroll=${scrolled}>
      <div class="transcript">
        ${hasEarlier &&
        html`<button class="earlier" aria-busy=${earlier.isBusy} onClick=${() => earlier.run(() => conversation.loadEarlier())}>
          Earlier messages
        </button>`}
        <${Problem} error=${earlier.error} />
        ${items.length === 0 &&
        view.lifecycle === "live" &&
        view.is_idle &&
        html`<${Empty} icon="terminal" title="Ready when you are">
          <p>The work goes on if you close this page, or if the daemon restarts.</p>
        <//>`}
        ${stretchesOf(items.filter((item) => item.role !== "system" || !open.has(item.body.asked))).flatMap((stretch) =>
          stretch[0].abandoned
            ? html`<section key="abandoned ${stretch[0].stable_id}" class="abandoned">
                <span class="tag">Abandoned by a rewind</span>${drawn(stretch, view.id)}
              </section>`
            : drawn(stretch, view.id),
        )}
        ${view.chat_phase === "running" && !view.pending_elicitations && html`<${Working} view=${view} />`}
        ${canRetry(view, items) && html`<${Retry} key=${items.at(-1).stable_id} view=${view} conversation=${conversation} />`}
        ${children}
      </div>
    </div>
    <div class="to-end">
      ${!isAtEnd &&
      html`<button onClick=${() => box.current.scrollTo(0, 0)}><${Icon} name="down" />Latest</button>`}
    </div>`;
}

/** The last turn failed, and nothing else is about to run. */
function canRetry(view, items) {
  const { outcome } = items.findLast(({ role, body }) => role !== "system" || body.outcome || body.divider)?.body ?? {};
  const isStill = view.lifecycle === "live" && view.is_idle && !view.queued_prompts && !view.quota_recovery;
  return isStill && Boolean(outcome?.kind) && outcome.kind !== "cancelled";
}

function Retry({ view, conversation }) {
  const action = useAction();
  const [isSent, setIsSent] = useState(false);
  async function retry() {
    const { text, attachments } = await conversation.lastPrompt();
    enqueue(view.id, text, true, await holdCopies(view.id, attachments));
    setIsSent(true);
  }
  return html`<div class="buttons">
      ${!isSent && html`<button aria-busy=${action.isBusy} onClick=${() => action.run(retry)}>Retry</button>`}
    </div>
    <${Problem} error=${action.error} />`;
}

function grouped(items, joins) {
  const groups = [];
  for (const item of items) {
    const group = groups.at(-1);
    if (group && joins(group[0], item)) group.push(item);
    else groups.push([item]);
  }
  return groups;
}

const stretchesOf = (items) => grouped(items, (first, item) => !first.abandoned === !item.abandoned);

/** Tool calls and thoughts that follow each other are one run. Any other item is its own. */
const drawn = (items, session) =>
  grouped(items, (first, item) => STEPS.has(first.role) && STEPS.has(item.role)).map((run) =>
    STEPS.has(run[0].role)
      ? html`<${Steps} key=${run[0].stable_id} steps=${run} session=${session} />`
      : html`<${Item} key=${run[0].stable_id} item=${run[0]} session=${session} />`,
  );

function Steps({ steps, session }) {
  const [showsAll, setShowsAll] = useState(false);
  const folded = showsAll || steps.length <= SHOWN_STEPS + 1 ? [] : steps.slice(0, -SHOWN_STEPS);
  const failures = folded.filter((step) => step.body.status === "failed").length;
  return html`<div class="steps">
    ${folded.length > 0 &&
    html`<button class="link" onClick=${() => setShowsAll(true)}>
      ${plural(folded.length, "earlier step")}${failures > 0 && `, ${failures} failed`}
    </button>`}
    ${steps.slice(folded.length).map((item) => html`<${Item} key=${item.stable_id} item=${item} session=${session} />`)}
  </div>`;
}

function Working({ view }) {
  const since = view.activity_state.started_at_ms;
  const elapsed = useClock((now) => (since ? duration((now - since) / 1000) : ""));
  const doing = view.activity_state.state === "tool" ? "Running a tool" : "Working";
  return html`<p class="activity"><i class="dot working" />${doing} <time>${elapsed}</time></p>`;
}
