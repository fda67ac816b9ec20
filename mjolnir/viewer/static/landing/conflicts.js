// What a session's work would conflict with: its base branch, or other sessions.
import { plural, visible } from "../lib/format.js";
import { sessionLink } from "../lib/router.js";
import { useStore } from "../lib/store.js";
import { html } from "../lib/ui.js";
import { Notice } from "../parts/notices.js";

const SESSION_ID = /^[0-9a-f]{32}$/;
const MOST_NAMED = 3;

const isSession = (conflict) => SESSION_ID.test(conflict.with);
const andMore = (list) => (list.length > MOST_NAMED ? ` and ${list.length - MOST_NAMED} more` : "");

/** For a row of the fleet. */
export function conflictsInBrief(conflicts) {
  const sessions = conflicts.filter(isSession).length;
  const branches = conflicts.filter((each) => !isSession(each)).map((each) => each.with);
  return `Conflicts with ${[...branches, ...(sessions ? [plural(sessions, "other session")] : [])].join(" and ")}`;
}

/** `sync` is the button that settles a conflict with the branch. */
export function Conflicts({ conflicts = [], fleet, sync }) {
  const members = useStore(fleet, (now) => conflicts.length > 0 && now.members) || [];
  if (!conflicts.length) return null;
  function rival(conflict) {
    if (!isSession(conflict)) return visible(conflict.with);
    const title = members.find((each) => each.id === conflict.with)?.title ?? conflict.with.slice(0, 8);
    return html`<a href=${sessionLink(conflict.with)}>${visible(title)}</a>`;
  }
  return html`<${Notice} tone="waiting" action=${!conflicts.every(isSession) && sync}>
    ${conflicts.slice(0, MOST_NAMED).map(
      (each) => html`<p>It conflicts with ${rival(each)} in ${visible(each.paths.slice(0, MOST_NAMED).join(", "))}${andMore(each.paths)}.</p>`,
    )}
    ${conflicts.length > MOST_NAMED && html`<p>It conflicts with ${conflicts.length - MOST_NAMED} more.</p>`}
  <//>`;
}
