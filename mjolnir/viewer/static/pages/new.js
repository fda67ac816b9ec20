// The form for a new session. It remembers its choices, and a prompt that has not been sent.
import { get } from "../lib/api.js";
import { createSession } from "../lib/creating.js";
import { useAction, useLoad } from "../lib/hooks.js";
import { recall, remember } from "../lib/local-storage.js";
import { go, sessionLink } from "../lib/router.js";
import { html, useState } from "../lib/ui.js";
import { Check, Select, Text, submitting } from "../parts/fields.js";
import { Icon } from "../parts/icon.js";
import { Loaded, Problem } from "../parts/notices.js";
import { Placement, offered, useOptions } from "../parts/placement.js";
import { toast } from "../parts/toast.js";
import { Workspace, useWorkspaces, workspaceId } from "../parts/workspace.js";

const REMEMBERED_DIRECTORIES = 12;
// These are about one piece of work, and are dropped once its session exists.
const ONCE = { prompt: "", title: "", at: "", branch: "", include_uncommitted: false };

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
  const values = {
    ...wanted,
    profile_id: offered(options.profiles, wanted.profile_id),
    target_id: offered(options.targets, wanted.target_id),
    bundle_id: options.bundles.find((each) => each.id === wanted.bundle_id)?.id ?? "",
  };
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
    const body = { ...bodyOf(values), ...tuning, workspace_id };
    const created = await createSession("/sessions", body);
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
  return html`<form class="stack" onSubmit=${submitting(() => action.run(create))} onKeyDown=${pressed}>
    <${Text} label="Prompt" rows="5" placeholder="What should the agent do?" ...${bound("prompt")} />
    ${bundles.length > 1 && html`<${Select} label="Project" options=${bundles} ...${bound("bundle_id")} />`}
    ${!values.bundle_id &&
    html`<${Text} label="Directory" hint="A Git repository is cloned, so your own tree is never written." placeholder="/path/to/project" list="directories" required autocapitalize="off" spellcheck=${false} ...${bound("project_directory")} />
      <datalist id="directories">${[...directories].map((each) => html`<option value=${each} />`)}</datalist>`}
    <${Placement} options=${options} value=${values} onChange=${change} />
    <${Tuning} key=${values.profile_id} profile=${values.profile_id} value=${tuning} onChange=${tune} />
    <${Workspace} workspaces=${workspaces} ...${bound("workspace_id")} />
    <details class="fold">
      <summary><${Icon} name="chevron" />More options</summary>
      <div class="stack">
        <div class="pair">
          <${Text} label="Title" maxlength="120" ...${bound("title")} />
          <${Text} label="Budget in dollars" type="number" min="0" step="any" ...${bound("usd")} />
        </div>
        <div class="pair">
          <${Text} label="Start from" placeholder="A branch, tag or commit" ...${bound("at")} />
          <${Text} label="New branch" ...${bound("branch")} />
        </div>
        <${Check} label="Bring my uncommitted changes" ...${ticked("include_uncommitted")} />
        <${Check} label="Review before each push" hint="Left off, the configuration decides." ...${ticked("reviews")} />
      </div>
    </details>
    <${Problem} error=${action.error} />
    <div class="buttons"><button class="primary" aria-busy=${action.isBusy}>Start session</button></div>
  </form>`;
}

function bodyOf(values) {
  const given = (name) => values[name]?.trim() || undefined;
  const names = ["profile_id", "target_id", "bundle_id", "title", "at", "branch"];
  return {
    ...Object.fromEntries(names.map((name) => [name, given(name)])),
    project_directory: values.bundle_id ? undefined : given("project_directory"),
    prompt: given("prompt") && values.prompt,
    include_uncommitted: values.include_uncommitted,
    budget: given("usd") && { usd: Number(values.usd) },
    review: values.reviews ? { mode: "push" } : undefined,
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
