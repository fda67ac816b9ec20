// What a session has changed, in all of its turns or in one, file by file.
import { call, get, sessionPath } from "../lib/api.js";
import { plural, visible } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { useStore } from "../lib/store.js";
import { html, useEffect, useRef, useState } from "../lib/ui.js";
import { Empty, Loaded, Loading, Notice, Problem } from "../parts/notices.js";
import { toastFailure } from "../parts/toast.js";
import { Editor, SendReview, useComments } from "./comments.js";
import { File, Tally, isOn, useSeen } from "./file.js";
import { LINES_AT_ONCE } from "./lines.js";
import { parsePatch } from "./patch.js";
import { Turns, loadTurns } from "./turns.js";

const FILES_AT_ONCE = 200;
const UNSETTLED = new Set(["starting", "suspending"]);

export function Changes({ view, query, conversation }) {
  const turn = Number(query.turn) || undefined;
  const changes = useLoad(async () => {
    const reply = await get(sessionPath(view.id, "/diff"), { json: true, own_work: true, or_checkpoint: true, turn_id: turn });
    // So that `mj ps` stops listing it as work that nobody has looked at.
    call("PATCH", sessionPath(view.id), { seen: true }).catch(() => {});
    return { ...reply, files: parsePatch(reply.diff) };
  }, [turn]);
  const log = useLoad(() => loadTurns(view.id), []);
  const comments = useComments(view.id);
  const seen = useSeen(view.id, turn);
  const reload = () => [changes, log, comments].forEach((each) => each.reload());

  const rewoundAt = useStore(conversation, (now) => now.rewoundAt);
  const state = [view.lifecycle, view.last_turn_outcome?.completed_ordinal, rewoundAt].join();
  const loadedFor = useRef(state);
  useEffect(() => {
    if (state !== loadedFor.current && !UNSETTLED.has(view.lifecycle)) reload();
    loadedFor.current = state;
  }, [state]);

  return html`<div class="pane stack">
    <${Turns} view=${view} log=${log} shown=${turn} />
    <${Problem} error=${seen.error} />
    <${Loaded} from=${changes}>
      ${(value) =>
        seen.isLoaded
          ? html`<${Files} key=${turn} changes=${value} turn=${turn} seen=${seen} comments=${comments} reload=${reload} />`
          : html`<${Loading} />`}
    <//>
    <${SendReview} view=${view} comments=${comments} />
  </div>`;
}

function Files({ changes, turn, seen, comments, reload }) {
  const { files, base } = changes;
  const [limit, setLimit] = useState(FILES_AT_ONCE);
  const refresh = html`<button onClick=${reload}>Refresh</button>`;
  const shown = files.slice(0, limit);
  const { open } = comments;
  const notes = html`<${Reverted} files=${files} seen=${seen} />
    ${open && !shown.some((file) => isOn(file, turn, open)) && html`<${Editor} key=${open.id} comments=${comments} />`}`;
  if (!files.length) {
    return html`${notes}
      <${Empty} icon="edit" title=${turn ? "This turn changed no file" : "No changes yet"}>
        <p>Commits, edits and new files will all show here.</p>
        ${refresh}
      <//>`;
  }
  const total = (count) => files.reduce((sum, file) => sum + count(file), 0);
  const isLazy = total((file) => file.lines.length) > LINES_AT_ONCE;
  const seenCount = total((file) => seen.versions.get(file.path) === file.version);
  return html`<div class="toolbar">
      <p class="grow">
        <b>${plural(files.length, "file")}</b> <${Tally} added=${total((file) => file.added)} removed=${total((file) => file.removed)} />
        <span class="muted">
          ${turn ? ` in turn ${turn}` : html`${" "}since <code>${base.slice(0, 8)}</code>`}${seenCount > 0 && ` · ${seenCount} seen`}
        </span>
      </p>
      ${refresh}
    </div>
    ${changes.head &&
    !changes.head_descends_from_base &&
    html`<${Notice} tone="waiting">The checkout no longer descends from the commit that it began at.<//>`}
    ${notes}
    ${shown.map((file) => html`<${File} key=${file.path} file=${file} turn=${turn} isLazy=${isLazy} seen=${seen} comments=${comments} />`)}
    ${files.length > limit &&
    html`<button onClick=${() => setLimit(limit + FILES_AT_ONCE)}>
      Show more of the ${plural(files.length - limit, "other file")}
    </button>`}`;
}

/** Files that were seen, and have since left the diff. */
function Reverted({ files, seen }) {
  const present = new Set(files.map((file) => file.path));
  const gone = [...seen.versions.keys()].filter((path) => !present.has(path));
  const dismiss = () => Promise.all(gone.map((path) => seen.mark({ path }, false))).catch(toastFailure);
  return (
    gone.length > 0 &&
    html`<${Notice} action=${html`<button onClick=${dismiss}>Dismiss</button>`}>
      Since you saw them, the changes to these have gone: ${visible(gone.join(", "))}
    <//>`
  );
}
