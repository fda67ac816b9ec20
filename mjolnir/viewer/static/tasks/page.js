// The backlog: what came of the last day, what needs a person, and what is still to do.
import { call, get } from "../lib/api.js";
import { dollars, duration, plural, visible } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { events, keepConnected } from "../lib/stream.js";
import { html, useEffect, useState } from "../lib/ui.js";
import { Icon } from "../parts/icon.js";
import { Empty, Loading, Notice, Problem } from "../parts/notices.js";
import { toastFailure } from "../parts/toast.js";
import { AddTask } from "./add.js";
import { TaskRow } from "./row.js";

const ROWS_PER_STEP = 30;

const setPaused = (paused) => call("PATCH", "/tasks", { paused }).catch(toastFailure);

/** `{tasks, paused}`, once they are known. */
function useBacklog() {
  const [backlog, setBacklog] = useState(null);
  async function follow(signal) {
    let known = new Map();
    for await (const { event, data } of events("/tasks/stream", signal)) {
      if (event !== "tasks") continue;
      const changed = new Map(data.tasks.map((task) => [task.task_id, task]));
      known = new Map(data.order.map((id) => [id, changed.get(id) ?? known.get(id)]));
      setBacklog({ tasks: [...known.values()], paused: data.paused });
    }
  }
  // The shell says when the daemon is out of reach.
  useEffect(() => keepConnected(follow, () => {}), []);
  return backlog;
}

export function TasksPage() {
  const backlog = useBacklog();
  const [isAdding, setIsAdding] = useState(false);
  if (!backlog) return html`<${Loading} />`;
  const { tasks, paused } = backlog;
  const being = (...states) => tasks.filter((task) => states.includes(task.state));
  const latestFirst = (list) => list.sort((a, b) => b.ended_at_ms - a.ended_at_ms);
  return html`<div class="page stack">
    <header class="toolbar">
      <h1 class="grow">Tasks</h1>
      ${tasks.length > 0 && !paused && html`<button onClick=${() => setPaused(true)}>Pause all</button>`}
      <button class="primary" onClick=${() => setIsAdding(true)}><${Icon} name="plus" />Add a task</button>
    </header>
    ${paused &&
    html`<${Notice} tone="waiting" action=${html`<button onClick=${() => setPaused(false)}>Resume all</button>`}>
      The backlog is paused. Tasks that are running go on.
    <//>`}
    ${tasks.length
      ? html`<${Summary} tasks=${tasks} />`
      : html`<${Empty} icon="tasks" title="There are no tasks">
          <p>Each task gets a session of its own, and is done only when its check passes. Add one here or with <code>mj task add</code>.</p>
        <//>`}
    <${Group} title="Needs you" tasks=${being("waiting", "failed")} />
    <${Group} title="Running" tasks=${being("running")} />
    <${Group} title="Up next" tasks=${being("queued", "paused")} isOrdered />
    <${Group} title="Scheduled" tasks=${being("scheduled")} />
    <${Group} title="Done" tasks=${latestFirst(being("done"))} />
    <${Group} title="Cancelled" tasks=${latestFirst(being("cancelled"))} />
    ${isAdding && html`<${AddTask} tasks=${tasks} onClose=${() => setIsAdding(false)} />`}
  </div>`;
}

function Summary({ tasks }) {
  const counts = Object.entries(Object.groupBy(tasks, (task) => task.state)).map(([state, own]) => `${state} ${own.length}`);
  const { value: report, error } = useLoad(() => get("/tasks/report"), counts.sort());
  if (!report) return html`<${Problem} error=${error} />`;
  const needy = report.needs_person.length;
  return html`<section class="card padded" aria-label="Summary">
    <p>
      <b>${plural(report.done.length, "task")} done in the last day, for ${dollars(report.cost_usd)}.</b>
      ${` ${needy} ${needy === 1 ? "needs" : "need"} you, ${report.running} running and ${report.queued} queued.`}
    </p>
    ${report.quota.map(
      ({ profile_id, window_minutes, percent }) =>
        html`<p class="muted">The ${duration(window_minutes * 60, 1)} quota of ${visible(profile_id)} rose by ${plural(Math.round(percent), "point")}.</p>`,
    )}
  </section>`;
}

function Group({ title, tasks, isOrdered }) {
  const [limit, setLimit] = useState(ROWS_PER_STEP);
  if (!tasks.length) return null;
  // Each is the body of the request that moves the task there.
  const placesOf = (n) => ({
    up: tasks[n - 1] && { before: tasks[n - 1].task_id },
    down: tasks[n + 1] && { before: tasks[n + 2]?.task_id },
  });
  return html`<section aria-label=${title}>
    <h2 class="group">${title} <small>${tasks.length}</small></h2>
    <ul class="card entries">
      ${tasks.slice(0, limit).map((task, n) => html`<${TaskRow} key=${task.task_id} task=${task} places=${isOrdered && placesOf(n)} />`)}
      ${tasks.length > limit && html`<li><button class="link" onClick=${() => setLimit(limit * 2)}>Show more</button></li>`}
    </ul>
  </section>`;
}
