// An agent's list of what it means to do.
import { visible } from "../lib/format.js";
import { html } from "../lib/ui.js";
import { Icon } from "./icon.js";

const PLAN_STATES = { completed: "Done: ", in_progress: "In progress: " };

export function Plan({ entries }) {
  const done = entries.filter((entry) => entry.status === "completed").length;
  return html`<div class="card plan">
    <h2>Plan <small>${done} of ${entries.length}</small></h2>
    <ol>
      ${entries.map(
        ({ status, content }) =>
          html`<li data-status=${status}>
            <i>${status === "completed" && html`<${Icon} name="check" />`}</i>
            <span class="unseen">${PLAN_STATES[status]}</span>${visible(content)}
          </li>`,
      )}
    </ol>
  </div>`;
}
