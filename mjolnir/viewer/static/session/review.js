// The review of a session's committed work, and its verdict.
import { get, post, sessionPath } from "../lib/api.js";
import { sentence, visible } from "../lib/format.js";
import { useAction, useLoad } from "../lib/hooks.js";
import { useStore } from "../lib/store.js";
import { html, useEffect } from "../lib/ui.js";
import { Markdown } from "../parts/markdown.js";
import { Empty, Loaded, Problem } from "../parts/notices.js";

const VERDICTS = {
  clean: ["ready", "No findings"],
  findings: ["waiting", "The reviewers found problems"],
  failed: ["error", "The review failed"],
};
const SEAT_TONES = { pending: "", running: "working", done: "ready", findings: "waiting", failed: "error" };

export function Review({ view, fleet, conversation }) {
  const path = sessionPath(view.id, "/review");
  const status = useLoad(() => get(path), []);
  const action = useAction();
  // Reviewers are sub-agents, and their verdict is put in the conversation.
  const reviewers = useStore(fleet, ({ members = [] }) =>
    members.flatMap((each) => (each.parent_id === view.id ? each.state : [])).join(),
  );
  const newest = useStore(conversation, (now) => now.items.at(-1)?.stable_id);
  useEffect(() => {
    if (status.isCurrent) status.reload();
  }, [reviewers, newest, view.chat_phase]);
  const start = () => action.run(() => post(path).then(status.reload));
  const button =
    view.lifecycle === "live" &&
    html`<button aria-busy=${action.isBusy} onClick=${start}>Review now</button>`;
  return html`<div class="pane stack">
    <${Problem} error=${action.error} />
    <${Loaded} from=${status}>
      ${({ trigger, review }) =>
        review
          ? html`<${Outcome} review=${review} button=${button} />`
          : html`<${Empty} icon="shield" title="Not reviewed yet">
              <p>Other models read the commits of this session${trigger === "push" ? " before each push, or" : ""} when you ask.</p>
              ${button}
            <//>`}
    <//>
  </div>`;
}

function Outcome({ review: { verdict, roles, overrides, status }, button }) {
  const [tone, words] = VERDICTS[verdict?.kind] ?? ["working", "Under review"];
  return html`<div class="toolbar">
      <h2 class="grow state ${tone}"><i class="dot ${tone}" />${words}</h2>
      ${verdict && button}
    </div>
    <p class="muted">${sentence(status)}</p>
    <ul class="buttons" aria-label="Reviewers">
      ${roles.map(
        ({ label, state }) =>
          html`<li class="tag"><i class="dot ${SEAT_TONES[state]}" /> ${visible(label)}: ${state}</li>`,
      )}
    </ul>
    ${verdict?.text && html`<div class="card padded"><${Markdown} text=${verdict.text} /></div>`}
    ${overrides &&
    html`<section class="card padded prose">
      <h3>Why the agent set the findings aside</h3>
      <ol>${overrides.map((reason) => html`<li>${visible(reason)}</li>`)}</ol>
    </section>`}`;
}
