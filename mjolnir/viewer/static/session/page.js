// A managed session: its conversation, changes, files, review and details.
import { Changes } from "../changes/page.js";
import { Heading, useMember } from "../fleet/member.js";
import { Conflicts } from "../landing/conflicts.js";
import { Land, Sync } from "../landing/dialogs.js";
import { LandingNotice } from "../landing/queue.js";
import { moment, sentence, visible } from "../lib/format.js";
import { sessionLink } from "../lib/router.js";
import { useStore } from "../lib/store.js";
import { html, useLayoutEffect, useMemo, useState } from "../lib/ui.js";
import { correctLaunch } from "../pages/new.js";
import { Empty, Loading, Notice, Problem } from "../parts/notices.js";
import { toastFailure } from "../parts/toast.js";
import { TerminalPage } from "../terminal/page.js";
import { Actions, isOffered } from "./actions.js";
import { Budget } from "./budget.js";
import { ProjectCommands } from "./commands.js";
import { Composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { Details } from "./details.js";
import { Files } from "./files.js";
import { Tasks } from "./pending.js";
import { Previews } from "./previews.js";
import { Question } from "./question.js";
import { Queue } from "./queue.js";
import { Resume } from "./move-dialogs.js";
import { Review } from "./review.js";
import { Transcript } from "./transcript.js";
import { KeptPrompts } from "./unsent.js";
import { Suspend } from "./work-dialogs.js";

const TABS = [
  [undefined, "Chat", Chat],
  ["changes", "Changes", Changes],
  ["files", "Files", Files],
  ["previews", "Previews", Previews],
  ["terminal", "Terminal", TerminalPage],
  ["review", "Review", Review],
  ["details", "Details", Details],
];

export function SessionPage({ place, fleet }) {
  const conversation = useMemo(() => new Conversation(place.id), []);
  useLayoutEffect(() => conversation.follow(), []);
  const view = useStore(conversation, (now) => now.view);
  const error = useStore(conversation, (now) => now.error);
  const member = useMember(fleet, view?.id);
  const [Dialog, setDialog] = useState(null);
  if (error) {
    return html`<${Empty} icon="warning" title="This session is gone">
      <p>It was destroyed, or belongs to another daemon. Search may still have its conversation.</p>
      <a class="button" href="#/">Back to the fleet</a>
    <//>`;
  }
  if (!view) return html`<${Loading} />`;

  const tabs = TABS.filter(([name]) => !view.launch_failed || !name || name === "details");
  const [tab, , Body] = tabs.find(([name]) => name === place.tab) ?? TABS[0];
  const open = (Chosen) => setDialog(() => Chosen);
  const body = html`<${Body} view=${view} query=${place.query} conversation=${conversation} fleet=${fleet} open=${open} />`;
  const back = view.parent_session_id && sessionLink(view.parent_session_id, "details");
  const note = [view.landed && "Landed", view.lifecycle === "suspended" && "Suspended", view.profile_id].filter(Boolean).join(" · ");
  const mayHaveWork = view.is_idle && view.last_turn_outcome && !view.landed;
  return html`<div class="session">
    <${Heading} title=${view.title} member=${member} note=${note} back=${back}>
      ${mayHaveWork && isOffered(view, Land) && html`<button onClick=${() => open(Land)}>Land</button>`}
      <${Actions} view=${view} open=${open} />
    <//>
    <nav class="tabs" aria-label="Session">
      ${tabs.map(
        ([name, words]) =>
          html`<a href=${sessionLink(view.id, name)} aria-current=${name === tab && "page"}>${words}</a>`,
      )}
    </nav>
    ${tab ? html`<div key=${tab} class="scrolls" tabindex="0">${body}</div>` : body}
    ${Dialog && html`<${Dialog} view=${view} onClose=${() => setDialog(null)} />`}
  </div>`;
}

function Chat({ view, conversation, fleet, open }) {
  const takesPrompts = view.lifecycle === "live" || view.lifecycle === "starting";
  return html`<${Log} view=${view} conversation=${conversation} />
    <div class="dock">
      <${Standing} view=${view} open=${open} />
      ${view.lost_work &&
      view.lost_work !== view.error &&
      html`<${Notice} tone="waiting">${sentence(view.lost_work)}<//>`}
      ${isOffered(view, Land) && html`<${LandingNotice} view=${view} />`}
      <${Conflicts} conflicts=${view.conflicts} fleet=${fleet} sync=${html`<button onClick=${() => open(Sync)}>Sync</button>`} />
      <${ProjectCommands} view=${view} />
      <${KeptPrompts} view=${view} />
      <${Tasks} view=${view} />
      <${Queue} view=${view} />
      <${Composer} view=${view} isHidden=${!takesPrompts} />
    </div>`;
}

/** Apart from the prompt box, so that new text does not draw that again. */
function Log({ view, conversation }) {
  const { items, hasEarlier } = useStore(conversation);
  return html`<${Transcript} conversation=${conversation} view=${view} items=${items} hasEarlier=${hasEarlier}>
    ${view.pending_elicitations?.map(
      (request) => html`<${Question} key=${request.id} session=${view.id} request=${request} />`,
    )}
  <//>`;
}

/** Why the session is not simply taking prompts, and the way out of that. */
function Standing({ view, open }) {
  const { hold, quota_recovery: recovery, lifecycle } = view;
  const offer = (words, Dialog) => html`<button onClick=${() => open(Dialog)}>${words}</button>`;
  const correct = () => correctLaunch(view).catch(toastFailure);
  const wayOut =
    (view.launch_failed && !view.parent_session_id && html`<button onClick=${correct}>Edit and retry</button>`) ||
    (isOffered(view, Resume) && offer("Resume…", Resume)) ||
    (lifecycle === "failed" && isOffered(view, Suspend) && offer("Save what is left…", Suspend));
  // A failed setup has a notice of its own.
  if (view.error && !(view.setup_error && view.error.endsWith(view.setup_error))) return html`<${Problem} error=${view.error} action=${wayOut} />`;
  if (lifecycle === "suspended" || lifecycle === "failed") {
    return html`<${Notice} action=${wayOut}>This session is ${lifecycle}. Its work is kept.<//>`;
  }
  if (hold) {
    const until = hold.until_ms ? ` until ${moment(hold.until_ms)}` : "";
    return html`<${Notice} tone="waiting" action=${hold.reason === "budget" && offer("Budget…", Budget)}>
      Prompts are held${until}. ${sentence(hold.message)}
    <//>`;
  }
  if (recovery) return html`<${Notice} tone="waiting">${sentence(recovery.notice)}<//>`;
  const progress = view.progress ?? (lifecycle === "live" ? null : lifecycle);
  return progress && html`<p class="activity" role="status"><i class="dot working" />${visible(progress)}</p>`;
}
