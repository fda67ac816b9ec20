// One file's changes, with its comments and its mark of having been seen.
import { get, post, sessionPath } from "../lib/api.js";
import { visible } from "../lib/format.js";
import { useLoad, useReturn } from "../lib/hooks.js";
import { html, memo, useMemo, useRef, useState } from "../lib/ui.js";
import { Check, Segments } from "../parts/fields.js";
import { Icon } from "../parts/icon.js";
import { Problem } from "../parts/notices.js";
import { toastFailure } from "../parts/toast.js";
import { anchor, locate } from "./anchors.js";
import { Comment, Editor } from "./comments.js";
import { Lines } from "./lines.js";
import { parsePatch, patchOf } from "./patch.js";
import { changesSince } from "./since.js";

// A longer patch is marked without its text, so a later one is shown whole.
const KEPT_CHARACTERS = 2 ** 21;
const PARTS = [[false, "Since seen"], [true, "All changes"]];

/** `versions` has the version of each file that is marked, by its path. */
export function useSeen(session, turn_id) {
  const path = sessionPath(session, "/seen-files");
  const marks = useLoad(() => get(path, { turn_id }), [turn_id]);
  useReturn(marks.reload);
  return useMemo(() => {
    async function mark(file, isSeen) {
      const patch = isSeen ? patchOf(file.lines) : "";
      const kept = isSeen && { version: file.version, patch: patch.length > KEPT_CHARACTERS ? "" : patch };
      await post(path, { turn_id, path: file.path, ...kept }).finally(marks.reload);
    }
    async function linesSeen(file) {
      const { files } = await get(path, { turn_id, path: file.path });
      return parsePatch(files.find((each) => each.patch)?.patch ?? "")[0]?.lines;
    }
    const versions = new Map(marks.value?.files.map((each) => [each.path, each.version]));
    return { versions, isLoaded: marks.isCurrent, error: marks.error, mark, linesSeen };
  }, [marks.value, marks.error, marks.isCurrent]);
}

export const Tally = ({ added, removed }) =>
  html`<span class="tally"><ins>+${added}</ins> <del>−${removed}</del></span>`;

export const isOn = (file, turn, { lines }) => lines?.path === file.path && (lines.turn_id ?? undefined) === turn;

export const File = memo(({ file, turn, isLazy, seen, comments }) => {
  const box = useRef();
  const marked = seen.versions.get(file.path);
  // What the person has just chosen holds until the daemon's marks or the file change.
  const [chosen, setChosen] = useState({});
  const now = chosen.marked === marked && chosen.version === file.version ? chosen : {};
  const choose = (changes) => setChosen({ ...now, marked, version: file.version, ...changes });
  const isSeen = now.isSeen ?? marked === file.version;
  const isOpen = (now.isOpen ?? !isSeen) || (comments.open && isOn(file, turn, comments.open));
  const hasChanged = marked !== undefined && marked !== file.version;

  function fold(changes) {
    // Its header may be stuck to the top, far below where the file begins.
    if (box.current.getBoundingClientRect().top < box.current.firstChild.getBoundingClientRect().top - 2) box.current.scrollIntoView();
    choose(changes);
  }
  function mark(wanted) {
    fold({ isSeen: wanted, isOpen: !wanted });
    seen.mark(file, wanted).then(null, (error) => (setChosen({}), toastFailure(error)));
  }
  const shared = { file, turn, isLazy, comments };
  return html`<section class="file" ref=${box}>
    <header>
      <button class="quiet grow" aria-expanded=${Boolean(isOpen)} onClick=${() => fold({ isOpen: !isOpen })}>
        <${Icon} name="chevron" />${visible(file.path)}
      </button>
      ${hasChanged && html`<span class="tag machine">changed since seen</span>`}
      ${file.notes.map((note) => html`<span class="tag">${visible(note)}</span>`)}
      <${Tally} added=${file.added} removed=${file.removed} />
      <${Check} label="Seen" aria-label="Seen ${visible(file.path)}" checked=${isSeen} onChange=${mark} />
    </header>
    ${isOpen &&
    (hasChanged
      ? html`<${SinceSeen} ...${shared} seen=${seen} marked=${marked} />`
      : html`<${Commented} ...${shared} lines=${file.lines} />`)}
  </section>`;
});

function SinceSeen({ seen, marked, ...shared }) {
  const { file } = shared;
  const [showsAll, setShowsAll] = useState(false);
  const earlier = useLoad(() => seen.linesSeen(file), [marked]);
  const since = useMemo(() => earlier.value && changesSince(earlier.value, file.lines), [earlier.value, file]);
  if (!earlier.isCurrent) return null;
  return html`<div class="toolbar">
      ${since?.length
        ? html`<${Segments} label="Lines to show" options=${PARTS} value=${showsAll} onChange=${setShowsAll} />`
        : html`<small>${since ? "No line of text differs from what you saw." : "It cannot be compared with what you saw, so all of it is shown."}</small>`}
    </div>
    <${Problem} error=${earlier.error} />
    <${Commented} key=${showsAll} ...${shared} lines=${since?.length && !showsAll ? since : file.lines} />`;
}

function Commented({ file, turn, isLazy, comments, lines }) {
  const [range, setRange] = useState({});
  const open = comments.open && isOn(file, turn, comments.open) ? comments.open : null;
  const isPicking = open && range.lines === lines && range.anchored === open.lines;
  const drafts = comments.all.filter((each) => isOn(file, turn, each) && each.id !== open?.id);
  const end = isPicking ? Math.max(range.from, range.to) : open ? locate(lines, open.lines) : undefined;

  function pick(to) {
    const from = isPicking ? range.from : to;
    const anchored = { ...anchor(lines, from, to), path: file.path, turn_id: turn };
    setRange({ lines, from, to, anchored });
    if (isPicking) comments.show({ ...open, lines: anchored });
    else comments.begin({ lines: anchored }).catch(toastFailure);
  }

  const below = new Map();
  const put = (index, element) => below.set(index, [...(below.get(index) ?? []), element]);
  for (const comment of drafts) {
    const index = locate(lines, comment.lines);
    put(index, html`<${Comment} key=${comment.id} comment=${comment} comments=${comments} isDetached=${index < 0} />`);
  }
  if (open) put(end, html`<${Editor} key=${open.id} comments=${comments} canExtend=${isPicking} />`);
  const picked = [isPicking ? Math.min(range.from, range.to) : end, end];
  return html`${below.get(-1)}<${Lines} lines=${lines} isLazy=${isLazy} onPick=${pick} picked=${picked} below=${below} />`;
}
