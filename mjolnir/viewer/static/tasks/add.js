// The form for a new task. It remembers its choices, and a text that has not been sent.
import { createOnce } from "../lib/creating.js";
import { visible } from "../lib/format.js";
import { recall, remember } from "../lib/local-storage.js";
import { html, useState } from "../lib/ui.js";
import { Dialog } from "../parts/dialog.js";
import { Check, Select, Text, VERBATIM } from "../parts/fields.js";
import { Icon } from "../parts/icon.js";
import { Loaded } from "../parts/notices.js";
import { Placement, lookAt, offered, useOptions } from "../parts/placement.js";
import { Workspace, useWorkspaces, workspaceId } from "../parts/workspace.js";

const THENS = [
  ["nothing", "Keep the work in its session"],
  ["land", "Land it on its branch"],
  ["pr", "Open a pull request"],
  ["merge", "Open a pull request, and merge it"],
];
const MOST_EARLIER = 100;
// These are about one task, and are dropped once it is queued.
const ONCE = { text: "", after: "", at: "", branch: "" };

export function AddTask({ tasks, onClose }) {
  const [options, workspaces] = [useOptions(), useWorkspaces()];
  const directories = [...new Set(tasks.map((task) => task.project_directory))];
  const earlier = tasks.filter((task) => !task.ended_at_ms && !task.cron).slice(-MOST_EARLIER);
  const [wanted, setWanted] = useState(() => ({ ...ONCE, then: "nothing", directory: directories.at(-1), ...recall("task", {}), after: "" }));
  const { profiles = [], targets = [], default: usual } = options.value ?? {};
  const values = {
    ...wanted,
    profile_id: offered(profiles, wanted.profile_id ?? usual?.profile_id),
    target_id: offered(targets, wanted.target_id ?? usual?.target_id),
  };
  const bound = (name) => ({ value: values[name] ?? "", onChange: (value) => change({ [name]: value }) });

  function change(changes) {
    setWanted({ ...values, ...changes });
    remember("task", { ...values, ...changes });
  }

  async function add() {
    const given = (name) => values[name]?.trim() || undefined;
    await createOnce("/tasks", {
      text: values.text,
      // A task's repository is on the daemon's machine, wherever the task runs.
      project_directory: (await lookAt(values.directory)).directory,
      workspace_id: await workspaceId(workspaces, values.workspace_id),
      profile_ids: [values.profile_id],
      target_id: values.target_id,
      check: given("check"),
      then: values.then,
      after: given("after") && [values.after],
      branch: given("branch"),
      when: values.isSpare ? "spare" : "now",
      at: given("at"),
      timezone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    });
    change(ONCE);
  }

  return html`<${Dialog} title="Add a task" confirm="Add" isWaiting=${!options.value} onConfirm=${add} onClose=${onClose}>
    <${Text} label="Task" rows="3" required placeholder="What should the agent do?" ...${bound("text")} />
    <${Text} label="Directory" required placeholder="~/project" list="task-directories" ...${VERBATIM} ...${bound("directory")} />
    <datalist id="task-directories">${directories.map((each) => html`<option value=${each} />`)}</datalist>
    <${Text} label="Check" placeholder="The project's, if it has one" ...${VERBATIM} ...${bound("check")} />
    <${Select} label="Once it passes" options=${THENS} ...${bound("then")} />
    <${Loaded} from=${options}>${(value) => html`<${Placement} options=${value} value=${values} onChange=${change} />`}<//>
    <${Check} label="Only on spare quota" checked=${Boolean(values.isSpare)} onChange=${bound("isSpare").onChange} />
    <details class="fold" open=${Boolean(values.after || values.at || values.branch) || undefined}>
      <summary><${Icon} name="chevron" />More options</summary>
      <div class="stack">
        <${Select} label="After" options=${[["", "No other task"], ...earlier.map((task) => [task.task_id, visible(task.title)])]} ...${bound("after")} />
        <div class="pair">
          <${Text} label="No sooner than" type="time" ...${bound("at")} />
          <${Text} label="Branch" placeholder="The current one" ...${VERBATIM} ...${bound("branch")} />
        </div>
        <${Workspace} workspaces=${workspaces} ...${bound("workspace_id")} />
      </div>
    </details>
  <//>`;
}
