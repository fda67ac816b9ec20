// Prompts that the daemon accepted and that did not reach the agent.
import { carryToNew } from "../attachments/held.js";
import { Attachments } from "../attachments/shown.js";
import { get, post, sessionPath } from "../lib/api.js";
import { sentence, visible } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { recall, remember } from "../lib/local-storage.js";
import { go } from "../lib/router.js";
import { html } from "../lib/ui.js";
import { toastFailure } from "../parts/toast.js";

export function KeptPrompts({ view }) {
  const path = sessionPath(view.id, "/unsent-prompts");
  const kept = useLoad(() => view.unsent_prompts && get(path), [view.unsent_prompts, view.updated_at]);
  if (!view.unsent_prompts) return null;
  const act = (verb, { id }) => post(`${path}/${verb}`, { id }).then(kept.reload, toastFailure);
  async function startAnew({ text, attachments }) {
    await carryToNew(view.id, [{ attachments }]);
    const form = recall("new", {});
    const prompt = [...new Set([text, form.prompt])].filter(Boolean).join("\n\n");
    remember("new", { ...form, prompt });
    go("#/new");
  }
  return kept.value?.prompts?.map(
    (prompt) =>
      html`<div key=${prompt.id} class="pending error">
        <div><q>${visible(prompt.text.slice(0, 300))}</q><${Attachments} session=${view.id} files=${prompt.attachments} isSmall /><small>Not sent. ${sentence(prompt.reason)}</small></div>
        ${view.lifecycle === "live"
          ? html`<button onClick=${() => act("send", prompt)}>Send again</button>`
          : !view.launch_failed && html`<button onClick=${() => startAnew(prompt).catch(toastFailure)}>Use in a new session</button>`}
        <button onClick=${() => act("discard", prompt)}>Discard</button>
      </div>`,
  );
}
