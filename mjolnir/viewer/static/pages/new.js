// The form for a new session. It remembers its choices, and a prompt that has not been sent.
import { carryToNew, release } from "../attachments/held.js";
import { AttachButtons, Attached, textFor, useAttachments } from "../attachments/picker.js";
import { get, post, sessionPath } from "../lib/api.js";
import { createOnce } from "../lib/creating.js";
import { sentence } from "../lib/format.js";
import { useAction, useLoad, useSettled } from "../lib/hooks.js";
import { recall, remember } from "../lib/local-storage.js";
import { go, sessionLink } from "../lib/router.js";
import { html, useState } from "../lib/ui.js";
import { Check, Select, Text, submitting } from "../parts/fields.js";
import { Icon } from "../parts/icon.js";
import { Loaded, Notice, Problem } from "../parts/notices.js";
import { Placement, lookAt, offered, useOptions } from "../parts/placement.js";
import { toast, toastFailure } from "../parts/toast.js";
import { Workspace, useWorkspaces, workspaceId } from "../parts/workspace.js";

const REMEMBERED_DIRECTORIES = 12;
const REMEMBERED_LAUNCHES = 5;
const TYPING_MS = 300;
// These are about one piece of work, and are dropped once its session exists.
const ONCE = { prompt: "", title: "", start_from: "", new_branch: "", include_uncommitted: false, failed: null };

/** Opens the form as it was for a session that failed to start, which the next one then replaces. */
export async function correctLaunch(view) {
  const { prompts } = await get(sessionPath(view.id, "/unsent-prompts"));
  await carryToNew(view.id, prompts);
  const form = recall("new", {});
  const { profile_id, target_id, bundle_id, workspace_id } = view;
  const sent = new Map(recall("launches", [])).get(view.id) ?? { ...ONCE, profile_id, target_id, bundle_id, workspace_id };
  const prompt = [...new Set([...prompts.map((each) => each.text), form.prompt])].filter(Boolean).join("\n\n");
  remember("new", { ...form, ...sent, prompt, failed: { id: view.id, error: view.error } });
  go("#/new");
}

/** Only if it still holds no work. */
async function discardLaunch(id) {
  const view = await get(sessionPath(id)).catch(() => null);
  if (view?.launch_failed) await post(sessionPath(id, "/destroy"));
}

export function NewPage({ fleet }) {
  const [options, workspaces] = [useOptions(), useWorkspaces()];
  return html`<div class="page narrow stack">
    <h1>New session</h1>
    <${Loaded} from=${options}>
      ${(value) => html`<${Form} options=${value} workspaces=${workspaces} fleet=${fleet} />`}
    <//>
  </div>`;
}

function Form({ options, workspaces, fleet }) {
  const [wanted, setWanted] = useState(() => ({ ...ONCE, ...recall("new", {}) }));
  const action = useAction();
  const attachments = useAttachments("new");
  const values = {
    ...wanted,
    profile_id: offered(options.profiles, wanted.profile_id ?? options.default?.profile_id),
    target_id: offered(options.targets, wanted.target_id ?? options.default?.target_id),
    bundle_id: options.bundles.find((each) => each.id === wanted.bundle_id)?.id ?? "",
  };
  const path = useSettled(values.bundle_id ? "" : (values.project_directory ?? "").trim(), TYPING_MS);
  const place = useLoad(() => (path ? lookAt(path, values.target_id) : null), [path, values.target_id]);
  const bundle = options.bundles.find((each) => each.id === values.bundle_id);
  const isInPlace = Boolean(bundle ? bundle.in_place : place.value && !place.value.repository);
  const [startsUnfolded] = useState(Boolean(values.start_from || values.new_branch));
  const tuning = values.tunings?.[values.profile_id] ?? {};
  const tune = (chosen) => change({ tunings: { ...values.tunings, [values.profile_id]: chosen } });
  const bound = (name) => ({ value: values[name] ?? "", onChange: (value) => change({ [name]: value }) });
  const ticked = (name) => ({ checked: Boolean(values[name]), onChange: bound(name).onChange });

  function change(changes) {
    setWanted({ ...values, ...changes });
    remember("new", { ...values, ...changes });
  }

  async function create() {
    const workspace_id = await workspaceId(workspaces, values.workspace_id);
    const found = values.bundle_id ? null : await lookAt(values.project_directory, values.target_id);
    // Nobody's files are changed in place before they have been shown the warning.
    if (found && !found.repository && !isInPlace) return place.reload();
    const { files } = attachments;
    const body = { ...bodyOf({ ...values, prompt: textFor(values.prompt, files) }, found, found ? found.repository : !isInPlace), ...tuning, workspace_id };
    const created = await createOnce("/sessions", body, files);
    attachments.set([]);
    release(files);
    const launches = [...recall("launches", []), [created.session_id, { ...values, prompt: "", recents: undefined }]];
    remember("launches", launches.slice(-REMEMBERED_LAUNCHES));
    if (values.failed) discardLaunch(values.failed.id).catch(toastFailure);
    const recents = new Set([body.project_directory, ...(values.recents ?? [])].filter(Boolean));
    change({ ...ONCE, recents: [...recents].slice(0, REMEMBERED_DIRECTORIES) });
    if (created.notice) toast(created.notice);
    go(sessionLink(created.session_id));
  }

  function pressed(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
  }

  const watched = (fleet.value.members ?? []).filter((member) => !member.managed);
  const directories = new Set([...(values.recents ?? []), ...watched.map((each) => each.directory)]);
  const bundles = [["", "A directory"], ...options.bundles.map(({ id }) => [id, id])];
  return html`<form class="stack" onSubmit=${submitting(() => attachments.isBusy || action.run(create))} onKeyDown=${pressed} ...${attachments.target}>
    ${values.failed?.error && html`<${Notice} tone="error">The last try did not start, and this one will replace it. ${sentence(values.failed.error)}<//>`}
    <${Text} label="Prompt" rows="5" placeholder="What should the agent do?" ...${bound("prompt")} />
    <${Attached} attachments=${attachments} />
    <div class="toolbar"><${AttachButtons} attachments=${attachments} /><small>Paste or drop up to 10 files.</small></div>
    ${bundles.length > 1 && html`<${Select} label="Project" options=${bundles} ...${bound("bundle_id")} />`}
    ${!values.bundle_id &&
    html`<${Text} label="Directory" hint=${place.error ? sentence(place.error.message) : !isInPlace && "A Git repository is cloned, so your own tree is never written."} placeholder="~/project" list="directories" required autocapitalize="off" spellcheck=${false} ...${bound("project_directory")} />
      <datalist id="directories">${[...directories].map((each) => html`<option value=${each} />`)}</datalist>`}
    ${isInPlace &&
    html`<${Notice} tone="waiting">This is not a Git repository, so the agent changes your files directly, with no copy to go back to.<//>`}
    <${Placement} options=${options} value=${values} onChange=${change} />
    <${Tuning} key=${values.profile_id} profile=${values.profile_id} value=${tuning} onChange=${tune} />
    <${Workspace} workspaces=${workspaces} ...${bound("workspace_id")} />
    <details class="fold" open=${startsUnfolded}>
      <summary><${Icon} name="chevron" />More options</summary>
      <div class="stack">
        <div class="pair">
          <${Text} label="Title" maxlength="120" ...${bound("title")} />
          <${Text} label="Budget in dollars" type="number" min="0" step="any" ...${bound("usd")} />
        </div>
        ${!isInPlace &&
        html`<div class="pair">
            <${Text} label="Start from" placeholder="A branch, tag or commit" autocapitalize="off" ...${bound("start_from")} />
            <${Text} label="New branch" autocapitalize="off" ...${bound("new_branch")} />
          </div>
          ${!values.start_from.trim() && html`<${Check} label="Bring my uncommitted changes" ...${ticked("include_uncommitted")} />`}
          <${Check} label="Review before each push" hint="Left off, the configuration decides." ...${ticked("reviews")} />`}
      </div>
    </details>
    <${Problem} error=${action.error} />
    <div class="buttons"><button class="primary" aria-busy=${action.isBusy}>${isInPlace ? "Start in place" : "Start session"}</button></div>
  </form>`;
}

/** `found` describes the directory, if the project is one. A control that is hidden is not sent. */
function bodyOf(values, found, hasGit) {
  const given = (name) => values[name]?.trim() || undefined;
  const fields = (...names) => Object.fromEntries(names.map((name) => [name, given(name)]));
  const withGit = {
    ...fields("start_from", "new_branch"),
    include_uncommitted: values.include_uncommitted && !given("start_from"),
    review: values.reviews ? { mode: "push" } : undefined,
  };
  return {
    ...fields("profile_id", "target_id", "bundle_id", "title"),
    project_directory: found?.directory,
    prompt: given("prompt") && values.prompt,
    budget: given("usd") && { usd: Number(values.usd) },
    ...(hasGit && withGit),
  };
}

/** Listing an agent's models starts it, and may install it, so that waits until it is asked for. */
function Tuning({ profile, value: { model, effort }, onChange }) {
  const [isAsked, setIsAsked] = useState(Boolean(model || effort));
  const path = `/profiles/${encodeURIComponent(profile)}/config`;
  const offer = useLoad(() => isAsked && get(path, { model }), [isAsked, model]);
  if (!isAsked) {
    return html`<button type="button" class="link" onClick=${() => setIsAsked(true)}>Choose a model and effort</button>`;
  }
  const choices = (list = [], chosen) => [
    ["", offer.isCurrent ? "The agent's default" : "Asking the agent…"],
    ...list.map((each) => [each.value, each.name]),
    ...(chosen && !list.some((each) => each.value === chosen) ? [[chosen, chosen]] : []),
  ];
  return html`<div class="pair">
      <${Select} label="Model" value=${model ?? ""} options=${choices(offer.value?.models, model)} onChange=${(chosen) => onChange({ model: chosen || undefined })} />
      <${Select} label="Effort" value=${effort ?? ""} options=${choices(offer.value?.efforts, effort)} onChange=${(chosen) => onChange({ model, effort: chosen || undefined })} />
    </div>
    <${Problem} error=${offer.error} />`;
}
