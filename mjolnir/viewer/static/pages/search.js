// Finding any conversation with any agent, including those whose sessions are gone.
import { get } from "../lib/api.js";
import { moment, plural, visible } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { go, link } from "../lib/router.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "../lib/ui.js";
import { Empty, Loading, Notice, Problem } from "../parts/notices.js";

const MOST = 50;
const TYPING_MS = 150;
const INDEXING_MS = 1500;

export function SearchPage({ place }) {
  const q = place.query.q ?? "";
  const [text, setText] = useState(q);
  const box = useRef();
  const found = useLoad(() => get("/wiki/search", { q, limit: MOST }), [q]);
  const { rows, status } = found.value ?? {};
  const isIndexing = status?.state === "indexing" || status?.topping_up;

  useLayoutEffect(() => box.current.focus(), []);
  useLayoutEffect(() => setText(q), [q]);
  useLayoutEffect(() => after(TYPING_MS, () => text !== q && go(link(["search"], { q: text }), { replace: true })), [text]);
  useEffect(() => isIndexing && after(INDEXING_MS, found.reload), [status]);

  return html`<div class="page stack">
    <h1>Search</h1>
    <input ref=${box} type="search" aria-label="Search" placeholder="Words from any conversation" value=${text} onInput=${(event) => setText(event.target.value)} />
    <${Problem} error=${found.error ?? status?.problem} />
    ${status?.state === "indexing" && html`<${Notice}>Conversations are still being read, so more may be found.<//>`}
    ${!rows && !found.error && html`<${Loading} />`}
    ${rows?.length === 0 &&
    html`<${Empty} icon="search" title=${q ? "Nothing has all of those words" : "No conversations yet"}>
      <p>Search covers every session that Mjolnir has run, and with <a href="#/consent">consent</a> those that you start by hand.</p>
    <//>`}
    ${rows?.length > 0 && html`<ul class="card rows found">${rows.map((row) => html`<${Found} key=${row.id} row=${row} q=${q} />`)}</ul>`}
    ${rows?.length === MOST && html`<p class="muted">These are the ${MOST} most recent. More words find older ones.</p>`}
  </div>`;
}

/** Returns the function that cancels it. */
function after(milliseconds, action) {
  const timer = setTimeout(action, milliseconds);
  return () => clearTimeout(timer);
}

function Found({ row, q }) {
  const words = row.snippet ?? row.preview;
  const about = [row.project, row.profile ?? row.tool, moment(row.started), plural(row.msgs, "message")];
  return html`<li>
    <a data-row class="what" href=${link(["conversation", row.id], { q })}>
      <b>${marked(row.title || "Untitled", q)}</b>
      ${words !== row.title && html`<span class="muted">${marked(words, q)}</span>`}
      <small class="traits">
        ${row.archived && html`<span class="tag">archived</span>`}${visible(about.filter(Boolean).join(" · "))}
      </small>
    </a>
  </li>`;
}

export function marked(text, q) {
  const words = q.match(/[\p{L}\p{N}]+/gu);
  if (!words) return visible(text);
  const pieces = text.split(new RegExp(`((?<![a-z0-9])(?:${words.join("|")}))`, "iu"));
  return pieces.map((piece, n) => (n % 2 ? html`<mark>${piece}</mark>` : visible(piece)));
}
