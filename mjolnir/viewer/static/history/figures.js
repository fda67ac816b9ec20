// What all the charts share.
import { count } from "../lib/format.js";
import { html } from "../lib/ui.js";
import { Empty } from "../parts/notices.js";

/** What an axis may step by, for counts and for seconds. */
export const WHOLE_STEPS = [1, 2, 5, 10, 20, 50, 100, 500, 1000, 10_000];
export const TIME_STEPS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400, 604800];

export const edgesOf = (starts, seconds) => [...starts, starts.at(-1) + seconds];

/** Each is `[name, value, note]`, and is left out if it has no value. */
export function Figures({ figures }) {
  return html`<dl class="figures">
    ${figures
      .filter(([, value]) => value !== undefined)
      .map(
        ([name, value, note]) =>
          html`<div class="card"><dt>${name}</dt><dd>${value}${note && html`<small>${note}</small>`}</dd></div>`,
      )}
  </dl>`;
}

export function Nothing({ data }) {
  const unpriced = data.unpriced_tokens && `${count(data.unpriced_tokens)} tokens have no known price.`;
  return html`<${Empty} icon="chart" title="Nothing in this period">
    <p>${unpriced || "Try a longer one. Sessions that you start by hand count once you give consent."}</p>
  <//>`;
}
