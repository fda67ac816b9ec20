// The dialogs that take a session's work out, put the session away, or end it.
import { post, request, saveAs, sessionPath } from "../lib/api.js";
import { plural, sentence, visible } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { go } from "../lib/router.js";
import { html, useState } from "../lib/ui.js";
import { Dialog } from "../parts/dialog.js";
import { Check, Text } from "../parts/fields.js";
import { Loaded, Notice } from "../parts/notices.js";
import { toast, toastWarning } from "../parts/toast.js";
import { useExclusions } from "./move-dialogs.js";

const EXPORTS = [
  ["patch", "A patch", "Every change, committed or not, as one file"],
  ["bundle", "A Git bundle", "Its commits, to fetch from"],
  ["branch", "A pushed branch", "Its commits, pushed to the origin"],
];
// A refusal that the user may overrule ends by naming the field that does so.
const ACKNOWLEDGEMENT = /[;,.]?[^;.]*`(acknowledge_\w+)`.*$/;

function report(done, uncommitted) {
  if (!uncommitted) toast(done);
  else toastWarning(`${done}, but ${plural(uncommitted, "uncommitted file")} stayed behind`);
}

export function Export({ view, onClose }) {
  const [kind, setKind] = useState("patch");
  const [branch, setBranch] = useState(view.branch ?? "");
  const path = sessionPath(view.id, "/export");
  async function confirm() {
    if (kind === "branch") {
      const pushed = await post(path, { kind, branch: branch.trim(), count_uncommitted: true });
      report(`Pushed ${pushed.branch} to ${pushed.remote}`, pushed.uncommitted_files);
    } else {
      const body = { kind, own_work: true, or_checkpoint: true, count_uncommitted: true, ignore_background_work: true };
      const response = await request("POST", path, { body });
      saveAs(`${view.id.slice(0, 8)}.${kind}`, await response.blob());
      const uncommitted = Number(response.headers.get("x-mj-uncommitted-files"));
      if (uncommitted) report("Bundled the commits", uncommitted);
    }
  }
  return html`<${Dialog} title="Export the work" confirm=${kind === "branch" ? "Push" : "Download"} onConfirm=${confirm} onClose=${onClose}>
    <fieldset>
      <legend class="unseen">Form</legend>
      ${EXPORTS.filter(([each]) => each !== "branch" || view.lifecycle === "live").map(
        ([each, label, hint]) =>
          html`<${Check} type="radio" name="kind" label=${label} hint=${hint} checked=${kind === each} onChange=${() => setKind(each)} />`,
      )}
    </fieldset>
    ${kind === "branch" && html`<${Text} label="Branch" required value=${branch} onChange=${setBranch} />`}
  <//>`;
}

export function Suspend({ view, onClose }) {
  const [warnings, setWarnings] = useState({});
  const [exclude, excludeControl] = useExclusions();
  async function suspend() {
    const body = Object.fromEntries(Object.keys(warnings).map((field) => [field, true]));
    try {
      const { warning } = await post(sessionPath(view.id, "/suspend"), { ...body, exclude });
      if (warning) toast(warning);
      return true;
    } catch (error) {
      const [, field] = ACKNOWLEDGEMENT.exec(error.message) ?? [];
      if (!field) throw error;
      setWarnings({ ...warnings, [field]: error.message.replace(ACKNOWLEDGEMENT, "") });
      return false;
    }
  }
  const texts = Object.values(warnings);
  return html`<${Dialog} title="Suspend this session?" confirm=${texts.length ? "Suspend anyway" : "Suspend"} onConfirm=${suspend} onClose=${onClose}>
    <p>A verified copy of its files and conversation is saved, and its checkout is released.</p>
    ${excludeControl}
    ${texts.map((text) => html`<${Notice} tone="waiting">${sentence(text)}<//>`)}
  <//>`;
}

export function Restart({ view, onClose }) {
  const restart = () => post(sessionPath(view.id, "/restart"));
  return html`<${Dialog} title="Restart the agent?" confirm="Restart" onConfirm=${restart} onClose=${onClose}>
    <p>It starts again in the same checkout. A running turn is cancelled.</p>
  <//>`;
}

export function Destroy({ view, onClose }) {
  const preview = useLoad(() => post(sessionPath(view.id, "/destroy/preview")), []);
  const [abandon, setAbandon] = useState(false);
  async function destroy() {
    await post(sessionPath(view.id, "/destroy"), { abandon });
    go("#/");
  }
  return html`<${Dialog} title="Destroy this session?" confirm="Destroy" isDangerous isWaiting=${!preview.isCurrent} onConfirm=${destroy} onClose=${onClose}>
    <p><b>${visible(view.title)}</b> is removed, with its checkout and its recovery copy.</p>
    <${Loaded} from=${preview}>
      ${({ losses, is_out_of_reach }) =>
        html`${losses.map((loss) => html`<${Notice} tone="waiting">${sentence(loss)}<//>`)}
        ${is_out_of_reach &&
        html`<${Check} label="Its host is gone: abandon what is there" checked=${abandon} onChange=${setAbandon} />`}`}
    <//>
    <p class="muted">
      Its conversation stays in search, and its cost in the history. To erase the conversation, run${" "}
      <code>mj forget ${view.id.slice(0, 8)}</code>.
    </p>
  <//>`;
}
