// The fleet's sessions, in the shape of `GET /api/v1/fleet`, and how they are arranged.
import { plural } from "../lib/format.js";
import { link } from "../lib/router.js";

const STATE_WORDS = { waiting: "Waiting", error: "Failed", working: "Working", ready: "Ready" };

export const needsPerson = (member) => member.needs_person;
export const titleOf = (member) => member.title || "Untitled session";
export const projectOf = (member) => member.project || "No project";
export const sinceOf = (member) => member.since_ms ?? member.strip.at(-1).since_ms;
export const addressOf = (member) => link([member.lifecycle ? "session" : "watched", member.id]);

/** The word that `mj ps` has for it. A watched session has only the monitor's state. */
export const stateOf = ({ status, state }) => (status ? status[0].toUpperCase() + status.slice(1) : STATE_WORDS[state]);

/** A watched session's question begins with its topic, which its title has said already. */
export function questionOf({ question, title }) {
  const [, topic, rest] = /^(.+?)…?: (.+)/s.exec(question ?? "") ?? [];
  return topic && title?.startsWith(topic) ? rest : question;
}

export function helpersOf({ subagents }) {
  const states = ["working", "waiting", "error"].filter((state) => subagents[state]);
  const counts = states.map((state) => `${subagents[state]} ${STATE_WORDS[state].toLowerCase()}`);
  return [plural(subagents.total, "sub-agent"), ...counts].join(", ");
}

export function matches(member, text) {
  const { title, project, branch, agent, profile_id, target_id, model, machine, id } = member;
  const known = [title, project, branch, agent, profile_id, target_id, model, machine, id];
  const haystack = known.join(" ").toLowerCase();
  return text.toLowerCase().split(/\s+/).every((word) => haystack.includes(word));
}

/** `[project, members]` in name order, so that no group jumps. Sub-agents stay in their parents. */
export function byProject(members) {
  const ids = new Set(members.map((member) => member.id));
  const tops = members.filter((member) => !ids.has(member.parent_id) && !needsPerson(member));
  return [...Map.groupBy(tops, projectOf)].sort(([a], [b]) => a.localeCompare(b));
}
