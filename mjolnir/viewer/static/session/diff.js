// All that a session has changed, file by file.
import { call, get, sessionPath } from "../lib/api.js";
import { plural, visible } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { html, memo, useEffect, useState } from "../lib/ui.js";
import { Icon } from "../parts/icon.js";
import { Empty, Loaded, Notice } from "../parts/notices.js";
import { parsePatch } from "./patch.js";

// Past these, lines and files are drawn only when they are asked for.
const LINES_AT_ONCE = 1500;
const FILES_AT_ONCE = 200;
const LONGEST_LINE = 5000;
const SIGNS = { added: "+", removed: "−" };

export function Changes({ view }) {
  const changes = useLoad(async () => {
    const reply = await get(sessionPath(view.id, "/diff"), { json: true, own_work: true, or_checkpoint: true });
    // So that `mj ps` stops listing it as work that nobody has looked at.
    call("PATCH", sessionPath(view.id), { seen: true }).catch(() => {});
    return { ...reply, files: parsePatch(reply.diff) };
  }, [view.id, view.lifecycle]);
  const lastTurn = view.last_turn_outcome?.completed_ordinal;
  useEffect(() => {
    if (changes.isCurrent) changes.reload();
  }, [lastTurn]);
  return html`<div class="pane stack">
    <${Loaded} from=${changes}>${(value) => html`<${Files} changes=${value} reload=${changes.reload} />`}<//>
  </div>`;
}

function Files({ changes, reload }) {
  const { files, base } = changes;
  const [limit, setLimit] = useState(FILES_AT_ONCE);
  const refresh = html`<button onClick=${reload}>Refresh</button>`;
  if (!files.length) {
    return html`<${Empty} icon="edit" title="No changes yet">
      <p>Commits, edits and new files will all show here.</p>
      ${refresh}
    <//>`;
  }
  const total = (kind) => files.reduce((sum, file) => sum + file[kind], 0);
  let room = LINES_AT_ONCE;
  return html`<div class="toolbar">
      <p class="grow">
        <b>${plural(files.length, "file")}</b> <${Tally} added=${total("added")} removed=${total("removed")} />
        <span class="muted"> since <code>${base.slice(0, 8)}</code></span>
      </p>
      ${refresh}
    </div>
    ${changes.head &&
    !changes.head_descends_from_base &&
    html`<${Notice} tone="waiting">The checkout no longer descends from the commit that it began at.<//>`}
    ${files.slice(0, limit).map((file) => {
      const fits = file.lines.length <= room;
      if (fits) room -= file.lines.length;
      return html`<${File} key=${file.path} file=${file} startsOpen=${fits} />`;
    })}
    ${files.length > limit &&
    html`<button onClick=${() => setLimit(limit + FILES_AT_ONCE)}>
      Show more of the ${plural(files.length - limit, "other file")}
    </button>`}`;
}

const Tally = ({ added, removed }) =>
  html`<span class="tally"><ins>+${added}</ins> <del>−${removed}</del></span>`;

const File = memo(({ file, startsOpen }) => {
  const [isOpen, setIsOpen] = useState(startsOpen);
  return html`<details class="file" open=${isOpen} onToggle=${(event) => setIsOpen(event.target.open)}>
    <summary>
      <${Icon} name="chevron" />
      <span class="grow">${visible(file.path)}</span>
      ${file.notes.map((note) => html`<span class="tag">${visible(note)}</span>`)}
      <${Tally} added=${file.added} removed=${file.removed} />
    </summary>
    ${isOpen && html`<${Lines} lines=${file.lines} />`}
  </details>`;
});

export function Lines({ lines }) {
  const [limit, setLimit] = useState(LINES_AT_ONCE);
  return html`<div class="diff">
    ${lines.slice(0, limit).map(
      ({ kind, text, before, after }) =>
        html`<div class=${kind}>
          <i data-number=${before} /><i data-number=${after} /><b>${SIGNS[kind]}</b>
          <code>${visible(text.slice(0, LONGEST_LINE))}${text.length > LONGEST_LINE && " … (cut)"}</code>
        </div>`,
    )}
    ${lines.length > limit &&
    html`<button class="link" onClick=${() => setLimit(limit + LINES_AT_ONCE)}>
      Show more of the ${plural(lines.length - limit, "other line")}
    </button>`}
  </div>`;
}
