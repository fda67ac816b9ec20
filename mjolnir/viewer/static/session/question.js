// An agent's question or request for permission, as a form.
import { departures, post, sessionPath } from "../lib/api.js";
import { visible } from "../lib/format.js";
import { useAction } from "../lib/hooks.js";
import { recall, remember } from "../lib/local-storage.js";
import { html, useId, useState } from "../lib/ui.js";
import { Verbatim } from "../parts/code.js";
import { Check, Text, submitting } from "../parts/fields.js";
import { Problem } from "../parts/notices.js";
import { SteadyButton } from "../parts/steady-button.js";

const INPUT_TYPES = { email: "email", uri: "url", date: "date" };

// Half-written answers, by request. The browser's storage gets only what is not secret.
const drafts = new Map();
departures.subscribe(() => drafts.clear());

function keepDraft({ id, fields }, values) {
  const secrets = new Set(fields.filter((field) => field.secret).map((field) => field.id));
  const plain = fields.filter((field) => !secrets.has(field.id) && !secrets.has(field.custom_answer_for));
  drafts.set(id, values);
  remember(`answer.${id}`, values && Object.fromEntries(plain.map((field) => [field.id, values[field.id]])));
}

export function Question({ session, request }) {
  const action = useAction();
  const path = sessionPath(session, `/elicitations/${encodeURIComponent(request.id)}`);
  const answer = (reply) => action.run(() => post(path, reply).then(() => keepDraft(request, null)));
  const Body = request.tool_permission ? Permission : Form;
  return html`<div class="question stack" role="group" aria-label=${request.title ?? "Question"} aria-busy=${action.isBusy}>
    <${Body} request=${request} answer=${answer} />
    <${Problem} error=${action.error} />
  </div>`;
}

function Permission({ request, answer }) {
  const [field] = request.fields;
  const choose = (option) => answer({ action: "accept", content: { [field.id]: option.value } });
  return html`<p class="asks"><span>Allow this?</span> ${visible(request.message)}</p>
    ${request.description && html`<div class="output" tabindex="0"><${Verbatim} from="start" text=${request.description} /></div>`}
    <div class="buttons">
      ${field.options.map(
        (option) =>
          html`<${SteadyButton} class=${option.kind === "allow_once" ? "primary" : ""} onClick=${() => choose(option)}>
            ${visible(option.title)}
          <//>`,
      )}
      ${!field.options.some((option) => option.kind?.startsWith("reject")) &&
      html`<${SteadyButton} onClick=${() => answer({ action: "decline" })}>Decline<//>`}
    </div>`;
}

function Form({ request, answer }) {
  const defaults = Object.fromEntries(request.fields.map((field) => [field.id, field.default]));
  const draft = () => drafts.get(request.id) ?? { ...defaults, ...recall(`answer.${request.id}`, {}) };
  const [values, setValues] = useState(draft);
  function change(field, value) {
    keepDraft(request, { ...draft(), [field.id]: value });
    setValues(draft());
  }
  const fields = request.fields.filter((field) => applies(field, values));
  const accept = () => {
    const entries = fields.map((field) => [field.id, valueOf(field, values[field.id])]);
    const content = Object.fromEntries(entries.filter(([, value]) => value !== undefined));
    answer({ action: "accept", content });
  };
  return html`<form class="stack" onSubmit=${submitting(accept)}>
    <p class="asks">${visible(request.message)}</p>
    ${request.description && html`<p class="muted lines">${visible(request.description)}</p>`}
    ${fields.map(
      (field) =>
        html`<${Input}
          key=${field.id}
          field=${field}
          value=${values[field.id]}
          onChange=${(value) => change(field, value)}
        />`,
    )}
    <div class="buttons">
      <${SteadyButton} class="primary">${fields.length ? "Answer" : "Go ahead"}<//>
      <${SteadyButton} type="button" onClick=${() => answer({ action: "decline" })}>Decline<//>
    </div>
  </form>`;
}

/** A field for an answer in the user's own words may go with one of another field's options. */
function applies({ custom_answer_for: other, custom_answer_option: option }, values) {
  return !other || !option || [values[other] ?? option].flat().includes(option);
}

function valueOf(field, value) {
  if (field.kind === "boolean") return Boolean(value);
  if ((value ?? "").length === 0) return field.required && field.kind === "multi_select" ? [] : undefined;
  return field.kind === "integer" || field.kind === "number" ? Number(value) : value;
}

function Input({ field, value, onChange }) {
  const words = { label: visible(field.title), hint: visible(field.description) };
  if (field.options) return html`<${Options} field=${field} value=${value} onChange=${onChange} />`;
  if (field.kind === "boolean") {
    return html`<${Check} ...${words} checked=${Boolean(value)} onChange=${onChange} />`;
  }
  const limits =
    field.kind === "text"
      ? {
          type: field.secret ? "password" : (INPUT_TYPES[field.format] ?? "text"),
          minlength: field.min_length,
          maxlength: field.max_length,
        }
      : {
          type: "number",
          step: field.kind === "integer" ? 1 : "any",
          min: field.minimum,
          max: field.maximum,
        };
  return html`<${Text} ...${words} ...${limits} required=${field.required} autocomplete="off" value=${value ?? ""} onChange=${onChange} />`;
}

function Options({ field, value, onChange }) {
  const name = useId();
  const isSingle = field.kind === "single_select";
  const chosen = [value ?? []].flat();
  function change(option, isOn) {
    const others = chosen.filter((each) => each !== option.value);
    onChange(isSingle ? option.value : isOn ? [...others, option.value] : others);
  }
  return html`<fieldset>
    <legend>${visible(field.title)}</legend>
    ${field.description && html`<small>${visible(field.description)}</small>`}
    ${field.options.map((option) => {
      const isChosen = chosen.includes(option.value);
      return html`<${Check}
          type=${isSingle ? "radio" : "checkbox"}
          name=${name}
          required=${isSingle && field.required}
          label=${visible(option.title)}
          hint=${visible(option.description)}
          checked=${isChosen}
          onChange=${(isOn) => change(option, isOn)}
        />
        ${isChosen && option.preview && html`<div class="output" tabindex="0"><${Verbatim} text=${option.preview} /></div>`}`;
    })}
    ${isSingle &&
    !field.required &&
    chosen.length > 0 &&
    html`<button type="button" class="link" onClick=${() => onChange(undefined)}>Clear</button>`}
  </fieldset>`;
}
