// A session's turns, each of which can be shown alone, rewound to or forked from.
import { get, post, sessionPath } from "../lib/api.js";
import { dollars, plural, visible } from "../lib/format.js";
import { sessionLink } from "../lib/router.js";
import { html, useState } from "../lib/ui.js";
import { Dialog } from "../parts/dialog.js";
import { Icon } from "../parts/icon.js";
import { Notice, Problem } from "../parts/notices.js";
import { toast, toastWarning } from "../parts/toast.js";
import { isOffered } from "../session/actions.js";
import { Fork } from "../session/move-dialogs.js";

const PAGE = 1000;
const TURNS_AT_ONCE = 50;
const RECALL = {
  native: "The agent has its conversation as it was then.",
  home: "The agent has its conversation as it was then.",
  summary: "The agent starts a new conversation, with a summary of the earlier turns.",
  none: "The agent starts a new conversation.",
};

/** The newest is first. */
export async function loadTurns(session) {
  const turns = [];
  let page;
  do {
    page = await get(sessionPath(session, "/turns"), { after_seq: page?.next_after_seq, limit: PAGE });
    turns.push(...page.turns);
  } while (page.turns.length === PAGE);
  return { turns: turns.reverse(), canUndo: page.can_undo };
}

export function Turns({ view, log, shown }) {
  const [asked, setAsked] = useState(null);
  const [limit, setLimit] = useState(TURNS_AT_ONCE);
  const { turns = [], canUndo } = log.value ?? {};
  const canRewind = view.lifecycle === "live" && !view.parent_session_id;
  const offer = (words, Chosen, turn) => html`<button onClick=${() => setAsked({ Chosen, turn })}>${words}</button>`;
  const row = (turn) =>
    html`<li key=${turn.turn_id} class=${turn.abandoned ? "abandoned" : ""}>
      <${turn.file_count === null ? "div" : "a"} class="grow" href=${sessionLink(view.id, "changes", { turn: turn.turn_id })} aria-current=${turn.turn_id === shown}>
        <q>${visible(turn.prompt)}</q><small>${facts(turn)}</small>
      <//>
      ${turn.can_rewind && canRewind && offer("Rewind to here", Rewind, turn)}
      ${turn.can_rewind && isOffered(view, Fork) && offer("Fork from here", Fork, turn)}
    </li>`;
  return html`<${Problem} error=${log.error} />
    ${canUndo && canRewind && html`<${Notice} action=${offer("Undo rewind", Rewind)}>This session has been rewound.<//>`}
    ${turns.length > 0 &&
    html`<details class="fold" open>
      <summary><${Icon} name="chevron" />${plural(turns.length, "turn")}</summary>
      <ol class="turns card" aria-label="Turns">
        <li><a class="grow" href=${sessionLink(view.id, "changes")} aria-current=${shown === undefined}>All turns</a></li>
        ${turns.slice(0, limit).map(row)}
        ${turns.length > limit && html`<li><button class="link" onClick=${() => setLimit(limit * 2)}>Earlier turns</button></li>`}
      </ol>
    </details>`}
    ${asked && html`<${asked.Chosen} view=${view} turn=${asked.turn} onClose=${() => setAsked(null)} />`}`;
}

const facts = (turn) =>
  [
    `Turn ${turn.turn_id}`,
    turn.abandoned && "abandoned",
    turn.outcome !== "finished" && turn.outcome.replaceAll("_", " "),
    turn.file_count === null ? "changes not recorded" : plural(turn.file_count, "file"),
    turn.cost_usd && dollars(turn.cost_usd),
  ]
    .filter(Boolean)
    .join(" · ");

/** Without a `turn` it undoes the last rewind. */
function Rewind({ view, turn, onClose }) {
  async function rewind() {
    const done = await post(sessionPath(view.id, "/rewind"), turn ? { before_turn_id: turn.turn_id } : { undo: true });
    const words = [turn ? "Rewound." : "The rewind is undone.", RECALL[done.conversation], ...done.notices];
    (done.notices.length ? toastWarning : toast)(words.join(" "));
  }
  return html`<${Dialog} title=${turn ? `Rewind to before turn ${turn.turn_id}?` : "Undo the last rewind?"} confirm=${turn ? "Rewind" : "Undo"} onConfirm=${rewind} onClose=${onClose}>
    <p>
      The files and the agent's conversation go back to${" "}
      ${turn ? html`just before <q>${visible(turn.prompt.slice(0, 200))}</q>` : "where that rewind began"}.
    </p>
    <p class="muted">What came later stays in the transcript, and you can undo this.</p>
  <//>`;
}
