// Attaching files to a prompt: by choosing, pasting or dropping them, or with a phone's camera.
import { html, useRef, useState } from "../lib/ui.js";
import { Icon } from "../parts/icon.js";
import { Problem } from "../parts/notices.js";
import { contentOf, draftFiles, hold, refusalOf, release, setDraftFiles } from "./held.js";
import { Attachment } from "./shown.js";

const isTouched = matchMedia("(pointer: coarse)");
const hasFiles = (event) => event.dataTransfer?.types.includes("Files");

// A file that is dropped beside its target would otherwise replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => hasFiles(event) && event.target.type !== "file" && event.preventDefault());
}

/** The files of the draft with this name. `target` holds the props of the element that takes them. */
export function useAttachments(draft) {
  const [, redraw] = useState();
  const [isOver, setIsOver] = useState(false);
  const state = useRef({ files: draftFiles(draft), refusals: [], adding: 0, last: null }).current;
  function set(files, refusals = []) {
    Object.assign(state, { files, refusals });
    setDraftFiles(draft, files);
    redraw({});
  }
  async function addOne(file) {
    try {
      const refusal = refusalOf(file, state.files);
      if (refusal) throw new Error(refusal);
      const held = await hold(file);
      set([...state.files, held], state.refusals);
    } catch (error) {
      set(state.files, [...state.refusals, error.message]);
    }
    state.adding--;
  }
  /** One at a time, so that each is measured with all that came before it. */
  function add(files) {
    state.adding += files.length;
    set(state.files);
    for (const file of files) state.last = Promise.resolve(state.last).then(() => addOne(file));
  }
  function onPaste(event) {
    const { files, types } = event.clipboardData;
    // An office program offers a picture of the text that was copied.
    if (!files.length || (types.includes("text/html") && types.includes("text/plain"))) return;
    event.preventDefault();
    add([...files]);
  }
  function onDrop(event) {
    setIsOver(false);
    if (hasFiles(event)) add([...event.dataTransfer.files]);
  }
  const onDragOver = (event) => setIsOver(hasFiles(event));
  const target = { onPaste, onDrop, onDragOver, onDragLeave: () => setIsOver(false), "data-dropping": isOver || undefined };
  return { files: state.files, refusals: state.refusals, isBusy: state.adding > 0, set, add, target };
}

/** What a prompt says if the person attached files and typed nothing. */
export const textFor = (text, files) => (text.trim() || !files.length ? text : "See what I have attached.");

export function AttachButtons({ attachments }) {
  return html`<${Chooser} label="Attach files" icon="attach" add=${attachments.add} multiple />
    ${isTouched.matches &&
    html`<${Chooser} label="Take a photo" icon="camera" add=${attachments.add} accept="image/*" capture="environment" />`}`;
}

function Chooser({ label, icon, add, ...choice }) {
  const input = useRef();
  function chosen() {
    add([...input.current.files]);
    input.current.value = "";
  }
  return html`<button type="button" class="quiet square" aria-label=${label} title=${label} onClick=${() => input.current.click()}>
      <${Icon} name=${icon} />
    </button>
    <input type="file" hidden ref=${input} ...${choice} onChange=${chosen} />`;
}

export function Attached({ attachments: { files, refusals, set } }) {
  function remove(file) {
    set(files.filter((each) => each !== file));
    release([file]);
  }
  const more = refusals.length > 3 ? ` Nor were ${refusals.length - 3} more.` : "";
  return html`${files.length > 0 &&
    html`<ul class="attachments small" aria-label="Attached files">
      ${files.map(
        (file) =>
          html`<li key=${file.id}>
            <${Attachment} file=${file} load=${() => contentOf(file)} />
            <button type="button" class="quiet square" aria-label="Remove ${file.name}" onClick=${() => remove(file)}><${Icon} name="close" /></button>
          </li>`,
      )}
    </ul>`}
    <${Problem} error=${refusals.slice(0, 3).join(" ") + more} />`;
}
