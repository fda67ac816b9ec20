// The menu of what can be done with a session.
import { Land, Sync } from "../landing/dialogs.js";
import { html, useRef } from "../lib/ui.js";
import { Icon } from "../parts/icon.js";
import { Budget } from "./budget.js";
import { RunSetup } from "./commands.js";
import { Rename } from "./rename.js";
import { Destroy, Export, Restart, Suspend } from "./work-dialogs.js";
import { Fork, Move, Resume } from "./move-dialogs.js";

const being = (...lifecycles) => (view) => lifecycles.includes(view.lifecycle) && !view.launch_failed;
const canTravel = (view) => !view.parent_session_id && !view.no_later_history;
const isClone = (view) => !view.directory || view.directory !== view.project_directory;

// The words, the dialog, and what must be true of a session for it to be offered.
const ACTIONS = [
  ["Rename", Rename, []],
  ["Land", Land, [being("live", "suspended"), canTravel, isClone]],
  ["Sync", Sync, [being("live"), canTravel, isClone]],
  ["Export", Export, [being("live", "suspended")]],
  ["Fork", Fork, [being("live", "suspended"), canTravel]],
  ["Move", Move, [being("live"), canTravel]],
  ["Budget", Budget, [being("live", "suspended")]],
  ["Run setup", RunSetup, [being("live"), (view) => !view.parent_session_id]],
  ["Restart agent", Restart, [being("live")]],
  ["Suspend", Suspend, [being("live", "failed")]],
  ["Resume", Resume, [being("suspended"), canTravel]],
  ["Destroy", Destroy, []],
];

const actionsFor = (view) => ACTIONS.filter(([, , conditions]) => conditions.every((holds) => holds(view)));
export const isOffered = (view, Dialog) => actionsFor(view).some(([, Each]) => Each === Dialog);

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
      ${actionsFor(view).map(
        ([words, Chosen]) =>
          html`<button class="quiet ${Chosen === Destroy ? "error" : ""}" onClick=${() => choose(Chosen)}>
            ${words}…
          </button>`,
      )}
    </div>`;
}
