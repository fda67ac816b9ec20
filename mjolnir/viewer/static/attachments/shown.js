// Attachments on the page: an image is shown, and any file can be saved.
import { saveAs } from "../lib/api.js";
import { bytes, visible } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { html, useEffect, useMemo, useState } from "../lib/ui.js";
import { Icon } from "../parts/icon.js";
import { toastFailure } from "../parts/toast.js";
import { download } from "./held.js";

// An SVG is not among them, since it can hold scripts.
const IMAGE = /^image\/(png|jpeg|gif|webp)$/;

/** Those that the daemon has. */
export function Attachments({ session, files, isSmall }) {
  if (!files?.length) return null;
  return html`<ul class="attachments ${isSmall ? "small" : ""}" aria-label="Attachments">
    ${files.map((file) => html`<li key=${file.id}><${Attachment} file=${file} load=${() => download(session, file)} /></li>`)}
  </ul>`;
}

export function Attachment({ file, load }) {
  const content = useLoad(() => IMAGE.test(file.media_type) && load(), [file.id]);
  const [isBroken, setIsBroken] = useState(false);
  const url = useMemo(() => content.value && URL.createObjectURL(content.value), [content.value]);
  useEffect(() => () => url && URL.revokeObjectURL(url), [url]);
  const name = visible(file.name);
  if (url && !isBroken) {
    return html`<a href=${url} target="_blank" title=${name}><img src=${url} alt=${name} onError=${() => setIsBroken(true)} /></a>`;
  }
  const save = () => load().then((blob) => saveAs(file.name, blob), toastFailure);
  return html`<button type="button" onClick=${save}><${Icon} name="file" /><span>${name}</span><small>${bytes(file.bytes)}</small></button>`;
}
