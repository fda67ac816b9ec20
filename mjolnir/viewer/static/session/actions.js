// The menu of what can be done with a session.
import { html, useRef } from "../lib/ui.js";
import { Icon } from "../parts/icon.js";
import { Budget } from "./budget.js";
import { Destroy, Export, Restart, Suspend } from "./work-dialogs.js";
import { Fork, Move, Resume } from "./move-dialogs.js";

// The words, the dialog, and the lifecycles in which it is offered.
const ACTIONS = [
  ["Export", Export, ["live", "suspended"]],
  ["Fork", Fork, ["live", "suspended"]],
  ["Move", Move, ["live"]],
  ["Budget", Budget, ["live", "suspended"]],
  ["Restart agent", Restart, ["live", "failed"]],
  ["Suspend", Suspend, ["live", "failed"]],
  ["Resume", Resume, ["suspended", "failed"]],
  ["Destroy", Destroy, ["live", "starting", "suspending", "suspended", "failed"]],
];

/** `open` is given the dialog that was chosen. */
export function Actions({ view, open }) {
  const menu = useRef();
  function choose(Chosen) {
    menu.current.hidePopover();
    open(Chosen);
  }
  return html`<button popovertarget="actions" aria-label="Actions">
      <${Icon} name="more" /><span class="desk">Actions</span>
    </button>
    <div id="actions" class="menu" popover="auto" ref=${menu}>
      ${ACTIONS.filter(([, , when]) => when.includes(view.lifecycle)).map(
        ([words, Chosen]) =>
          html`<button class="quiet ${Chosen === Destroy ? "error" : ""}" onClick=${() => choose(Chosen)}>
            ${words}…
          </button>`,
      )}
    </div>`;
}
