// Labelled form controls.
import { html, useId } from "../lib/ui.js";

/** For a field that takes a command, a path or a name, which a phone must not correct. */
export const VERBATIM = { autocapitalize: "off", autocorrect: false, spellcheck: false };

/** The child is a function of the props that tie a control to its label and hint. */
export function Field({ label, hint, children }) {
  const id = useId();
  return html`<div class="field">
    <label for=${id}>${label}</label>
    ${children({ id, "aria-describedby": hint ? `${id}-hint` : undefined })}
    ${hint && html`<small id="${id}-hint">${hint}</small>`}
  </div>`;
}

export function Text({ label, hint, onChange, rows, ...rest }) {
  const props = { ...rest, rows, onInput: (event) => onChange(event.target.value) };
  return html`<${Field} label=${label} hint=${hint}>
    ${(tie) => html`<${rows ? "textarea" : "input"} ...${tie} ...${props} />`}
  <//>`;
}

/** Each of `options` is `[value, text]`. */
export function Menu({ options, onChange, ...rest }) {
  return html`<select ...${rest} onChange=${(event) => onChange(event.target.value)}>
    ${options.map(([value, text]) => html`<option value=${value}>${text}</option>`)}
  </select>`;
}

export function Select({ label, hint, ...rest }) {
  return html`<${Field} label=${label} hint=${hint}>
    ${(tie) => html`<${Menu} ...${tie} ...${rest} />`}
  <//>`;
}

export function Check({ label, hint, onChange, type = "checkbox", ...rest }) {
  return html`<label class="check">
    <input type=${type} ...${rest} onChange=${(event) => onChange(event.target.checked)} />
    <span>${label}${hint && html`<small>${hint}</small>`}</span>
  </label>`;
}

/** A few choices side by side. */
export function Segments({ label, options, value, onChange }) {
  return html`<div class="segments" role="group" aria-label=${label}>
    ${options.map(
      ([each, text]) =>
        html`<button type="button" aria-pressed=${each === value} onClick=${() => onChange(each)}>
          ${text}
        </button>`,
    )}
  </div>`;
}

/** For `onSubmit`. */
export const submitting = (action) => (event) => {
  event.preventDefault();
  action();
};
