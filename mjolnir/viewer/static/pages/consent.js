// What the monitor may read and change, agent by agent. Nothing happens until it is saved.
import { get, post } from "../lib/api.js";
import { plural, sentence } from "../lib/format.js";
import { useAction, useLoad } from "../lib/hooks.js";
import { Store, useStore } from "../lib/store.js";
import { html, useState } from "../lib/ui.js";
import { Check, submitting } from "../parts/fields.js";
import { Icon } from "../parts/icon.js";
import { Loading, Notice, Problem } from "../parts/notices.js";
import { toast } from "../parts/toast.js";

// These are not agents, and matter only once an agent is watched.
const EXTRAS = new Set(["mjolnir", "launcher", "kitty"]);

const changes = new Store(0);
export const consentChanged = () => changes.set(changes.value + 1);

const useConsent = () => useLoad(() => get("/permissions"), [useStore(changes)]);
const isUnasked = (agent) => agent.permissions.every((each) => each.state === "pending");

/** Leads to the wizard while an agent that was found has not been asked about. */
export function ConsentNudge() {
  const { agents = [], unapplied_grants: unapplied } = useConsent().value ?? {};
  const unasked = agents.filter((each) => each.detected && !EXTRAS.has(each.name) && isUnasked(each));
  const action = html`<a class="button" href="#/consent">Choose</a>`;
  if (unapplied) {
    return html`<${Notice} tone="waiting" action=${action}>${plural(unapplied.length, "permission")} could not be applied.<//>`;
  }
  if (!unasked.length) return null;
  const names = new Intl.ListFormat("en").format(unasked.map((each) => each.display_name));
  return html`<${Notice} action=${action}>Found ${names}. Watch the sessions that you start yourself?<//>`;
}

export function ConsentPage() {
  const consent = useConsent();
  return html`<div class="page narrow stack">
    <h1>Consent</h1>
    <p class="muted">
      Mjolnir reads and writes nothing in an agent's home until you allow it. Taking a permission
      back undoes its changes.
    </p>
    <${Problem} error=${consent.error ?? consent.value?.store_error} />
    ${consent.value ? html`<${Wizard} ...${consent.value} />` : !consent.error && html`<${Loading} />`}
  </div>`;
}

function Wizard({ agents, mode }) {
  const [choices, setChoices] = useState({});
  const action = useAction();
  const choiceOf = (agent, { key }) => choices[`${agent.name}/${key}`];
  const choose = (agent, permissions, grant) =>
    setChoices({ ...choices, ...Object.fromEntries(permissions.map(({ key }) => [`${agent.name}/${key}`, grant])) });

  // What was shown and left unticked is a no. A grant that failed is tried again.
  const answersTo = (current) => current.flatMap((agent) =>
    agent.permissions.flatMap((each) => {
      const was = each.state === "granted";
      const grant = choiceOf(agent, each) ?? was;
      const isOpen = each.effect_error || (each.state === "pending" && agent.detected);
      return grant !== was || isOpen ? { agent: agent.name, permission: each.key, grant } : [];
    }),
  );
  async function save() {
    // Read again, so that a change made elsewhere a moment ago is not taken for a no.
    const answers = answersTo((await get("/permissions")).agents);
    const { unapplied_grants } = answers.length ? await post("/permissions/answer", { answers }) : {};
    consentChanged();
    setChoices({});
    if (!unapplied_grants) toast("Saved");
  }

  const card = (agent) =>
    html`<fieldset key=${agent.name} class="card padded consent">
      <legend>${agent.display_name}</legend>
      ${agent.permissions.length > 1 &&
      html`<button type="button" class="link" aria-label="Allow all for ${agent.display_name}" onClick=${() => choose(agent, agent.permissions, true)}>Allow all</button>`}
      ${agent.permissions.map(
        (each) =>
          html`<${Check}
              label=${html`${each.title} <span class="tag">${each.kind === "modify" ? "changes files" : "reads"}</span>`}
              hint=${`${sentence(each.feature_unlocked)} ${sentence(each.touches)}`}
              checked=${choiceOf(agent, each) ?? each.state === "granted"}
              onChange=${(grant) => choose(agent, [each], grant)}
            />
            <${Problem} error=${each.effect_error} />`,
      )}
    </fieldset>`;
  const others = agents.filter((agent) => !agent.detected);
  return html`<form class="stack" onSubmit=${submitting(() => action.run(save))}>
    ${mode === "grant-all" && html`<${Notice}>The configuration grants whatever you have not denied.<//>`}
    ${agents.filter((agent) => agent.detected).map(card)}
    <details class="fold">
      <summary><${Icon} name="chevron" />Not found on this machine (${others.length})</summary>
      <div class="stack">${others.map(card)}</div>
    </details>
    <div class="stack sticky">
      <${Problem} error=${action.error} />
      <div class="buttons"><button class="primary" disabled=${!answersTo(agents).length} aria-busy=${action.isBusy}>Save choices</button></div>
    </div>
  </form>`;
}
