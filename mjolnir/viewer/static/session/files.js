// Browsing, downloading and uploading the files of a session's checkout.
import { get, queryString, request, saveAs, sessionPath } from "../lib/api.js";
import { bytes, visible } from "../lib/format.js";
import { useAction, useLoad } from "../lib/hooks.js";
import { sessionLink } from "../lib/router.js";
import { html, useRef, useState } from "../lib/ui.js";
import { Verbatim } from "../parts/code.js";
import { Dialog } from "../parts/dialog.js";
import { Icon } from "../parts/icon.js";
import { Empty, Loaded, Problem } from "../parts/notices.js";
import { toast } from "../parts/toast.js";

const LISTED_AT_ONCE = 500;
const filesAt = (id, query) => sessionPath(id, `/files${queryString(query)}`);
const inside = (directory, name) => (directory ? `${directory}/${name}` : name);

async function fetchFile(id, path) {
  return (await request("GET", filesAt(id, { path: path || ".", or_checkpoint: true }))).blob();
}

/** The address has `file` for a file, and otherwise `path` for a directory. */
export function Files({ view, query }) {
  const { id } = view;
  const path = query.file ?? query.path ?? "";
  const names = path.split("/").filter(Boolean);
  const saving = useAction();
  const save = () =>
    saving.run(async () => {
      const blob = await fetchFile(id, path);
      saveAs((names.at(-1) ?? "checkout") + (blob.type === "application/zip" ? ".zip" : ""), blob);
    });
  const crumb = (text, depth) =>
    depth === names.length
      ? html`<b>${visible(text)}</b>`
      : html`<a href=${sessionLink(id, "files", { path: names.slice(0, depth).join("/") })}>${visible(text)}</a>`;
  return html`<div class="pane stack">
    <div class="toolbar">
      <nav class="crumbs grow" aria-label="Path">${["Checkout", ...names].map(crumb)}</nav>
      <button aria-busy=${saving.isBusy} onClick=${save}><${Icon} name="download" />Download</button>
    </div>
    <${Problem} error=${saving.error} />
    <${query.file ? Preview : Directory} key=${path} id=${id} path=${path} isLive=${view.lifecycle === "live"} />
  </div>`;
}

function Preview({ id, path }) {
  const content = useLoad(async () => {
    const blob = await fetchFile(id, path);
    const text = await blob.text();
    return text.includes("\0") ? { size: blob.size } : { text };
  }, [path]);
  return html`<${Loaded} from=${content}>
    ${({ text, size }) =>
      text
        ? html`<div class="output whole"><${Verbatim} text=${text} from="start" /></div>`
        : html`<${Empty} icon="file" title=${size ? `${bytes(size)} that is not text` : "An empty file"} />`}
  <//>`;
}

function Directory({ id, path, isLive }) {
  const [limit, setLimit] = useState(LISTED_AT_ONCE);
  const listing = useLoad(() => get(sessionPath(id, "/files"), { path: path || ".", list: true, or_checkpoint: true }), []);
  const isDirectory = (entry) => entry.kind === "directory" || Boolean(entry.leads_to_directory);
  const row = (entry) =>
    html`<li key=${entry.name}>
      <a data-row href=${sessionLink(id, "files", { [isDirectory(entry) ? "path" : "file"]: inside(path, entry.name) })}>
        <${Icon} name=${isDirectory(entry) ? "folder" : "file"} />
        <span class="grow">${visible(entry.name)}${entry.target && ` → ${visible(entry.target)}`}</span>
        ${entry.kind === "file" && html`<small>${bytes(entry.size)}</small>`}
      </a>
    </li>`;
  return html`<${Loaded} from=${listing}>
    ${({ entries }) =>
      html`<ul class="card listing">
          ${entries.toSorted((a, b) => isDirectory(b) - isDirectory(a)).slice(0, limit).map(row)}
          ${!entries.length && html`<li class="muted">This directory is empty.</li>`}
        </ul>
        ${entries.length > limit &&
        html`<button onClick=${() => setLimit(limit + LISTED_AT_ONCE)}>Show more</button>`}
        ${isLive && html`<${Upload} id=${id} path=${path} entries=${entries} onDone=${listing.reload} />`}`}
  <//>`;
}

function Upload({ id, path, entries, onDone }) {
  const picker = useRef();
  const action = useAction();
  const [clash, setClash] = useState(null);
  async function upload(file, overwrite) {
    await request("PUT", filesAt(id, { path: inside(path, file.name), overwrite }), { body: file });
    toast(`Uploaded ${file.name}`);
    onDone();
  }
  function picked() {
    const [file] = picker.current.files;
    picker.current.value = "";
    if (entries.some((entry) => entry.name === file.name)) setClash(file);
    else action.run(() => upload(file, false));
  }
  return html`<div class="buttons">
      <input ref=${picker} type="file" hidden onChange=${picked} />
      <button aria-busy=${action.isBusy} onClick=${() => picker.current.click()}>
        <${Icon} name="plus" />Upload a file
      </button>
    </div>
    <${Problem} error=${action.error} />
    ${clash &&
    html`<${Dialog} title="Replace ${visible(clash.name)}?" confirm="Replace" isDangerous onConfirm=${() => upload(clash, true)} onClose=${() => setClash(null)} />`}`;
}
