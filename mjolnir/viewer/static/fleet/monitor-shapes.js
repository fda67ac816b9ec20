// Sessions in the monitor API's shapes, turned into the fleet's members.
import { batched } from "../lib/store.js";
import { sinceOf } from "./members.js";

const CODES = ["ready", "working", "waiting", "error"];
const URGENCY = ["waiting", "error", "working", "ready"];
const TOKEN_KINDS = ["input", "output", "cache_read", "cache_creation"];
// Each ring's bucket in seconds, and the age below which a finer ring takes over.
const RINGS = [[60, 600], [10, 60], [1, 0]];
const STRIP_SPANS = 60;

export class Board {
  #members = new Map();
  #strips = new Map();

  constructor(fleet) {
    this.publish = batched(() => fleet.set({ members: this.#ranked(), isOffline: false }), 30);
  }

  /** One message of the stream. `origin` is `{source, machine}` if it came through a hub. */
  take(message, origin = {}) {
    if (message.type === "history_snapshot_v2") {
      const id = keyOf(message.session_id, origin);
      const member = this.#members.get(id);
      this.#strips.set(id, spansOf(message.history));
      if (member) this.#members.set(id, { ...member, strip: this.#strip(id, member.state) });
    } else if (message.type === "session_deleted") {
      this.#forget(keyOf(message.session.session_id, origin));
    } else if (message.type === "session_created" || message.type === "session_updated") {
      this.put(message.session, origin);
    } else return;
    this.publish();
  }

  put(session, origin = {}) {
    const member = memberOf(session, origin);
    const strip = this.#strip(member.id, member.state, member.since_ms);
    this.#members.set(member.id, { ...member, strip });
    session.children?.forEach((child) => this.put(child, origin));
  }

  /** Forgets the sessions that `isGone` picks. */
  drop(isGone = () => true) {
    for (const member of this.#members.values()) if (isGone(member)) this.#forget(member.id);
  }

  #forget(id) {
    this.#members.delete(id);
    this.#strips.delete(id);
  }

  #strip(id, state, since_ms = Date.now()) {
    const spans = this.#strips.get(id) ?? [];
    const last = spans.at(-1);
    if (last?.state === state) return spans;
    const span = { state, since_ms: Math.max(since_ms, last?.since_ms ?? 0) };
    this.#strips.set(id, [...spans, span].slice(-STRIP_SPANS));
    return this.#strips.get(id);
  }

  #ranked() {
    const age = (member) => sinceOf(member) * (member.needs_person ? 1 : -1);
    const urgency = (member) => URGENCY.indexOf(member.state);
    return [...this.#members.values()].sort((a, b) => urgency(a) - urgency(b) || age(a) - age(b));
  }
}

const keyOf = (id, { source }) => id && (source ? `${source}:${id}` : id);

function memberOf(session, origin) {
  const metrics = session.metrics ?? {};
  const own = TOKEN_KINDS.reduce((sum, kind) => sum + (metrics[`cum_${kind}_tokens`] ?? 0), 0);
  const since = session.state_since ?? (session.state === "waiting" ? session.waiting_start_time : undefined);
  const tokens = metrics.ledger_tokens ?? own;
  return {
    ...origin,
    id: keyOf(session.session_id, origin),
    parent_id: keyOf(session.parent_session_id, origin),
    managed: Boolean(session.managed),
    agent: session.adapter,
    state: session.state,
    since_ms: since && since * 1000,
    needs_person: session.state === "waiting" || session.state === "error",
    project: session.project_name,
    branch: session.git_branch,
    directory: session.cwd,
    title: session.title || metrics.task_summary,
    model: metrics.model_name,
    pid: session.pid,
    tokens,
    cost_usd: (metrics.ledger_cost_usd ?? metrics.estimated_cost_usd) || (tokens ? undefined : 0),
    question: session.state === "waiting" ? questionOf(metrics) : undefined,
    error: metrics.session_error?.message,
    subagents: session.subagents,
    context: metrics.context_window && metrics.total_tokens ? contextOf(metrics) : undefined,
    has_terminal: Boolean(session.launcher) && !origin.source,
    metrics,
  };
}

function questionOf({ question_headline, last_open_tool_names: tools, last_assistant_text }) {
  const permission = tools?.length && `May it use ${[...new Set(tools)].join(", ")}?`;
  return question_headline || permission || last_assistant_text;
}

const contextOf = (metrics) => ({
  tokens: metrics.total_tokens,
  window: metrics.context_window,
  percent: metrics.context_utilization_percentage,
  pressure: metrics.pressure_level,
});

function spansOf(history) {
  const spans = [];
  for (const [width, youngest] of RINGS) {
    [...atob(history[width])].forEach((code, index, ring) => {
      const [state, age] = [CODES[code.charCodeAt(0)], (ring.length - index) * width];
      if (!state || age <= youngest || state === spans.at(-1)?.state) return;
      spans.push({ state, since_ms: Date.now() - age * 1000 });
    });
  }
  return spans;
}
