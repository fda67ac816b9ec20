// The fleet in brief, beside every other page.
import { visible } from "../lib/format.js";
import { route } from "../lib/router.js";
import { useStore } from "../lib/store.js";
import { html } from "../lib/ui.js";
import { addressOf, needsPerson, stateOf, titleOf } from "./members.js";

const MOST = 20;

export function Switcher({ fleet }) {
  const place = useStore(route);
  const members = useStore(fleet, (now) => place.page && now.members) || [];
  const shown = members.filter((member) => !member.parent_id || needsPerson(member)).slice(0, MOST);
  if (!shown.length) return null;
  return html`<nav aria-label="Sessions">
    ${shown.map(
      (member) =>
        html`<a key=${member.id} href=${addressOf(member)} aria-current=${member.id === place.id && "page"}>
          <i class="dot ${member.state}" role="img" aria-label=${stateOf(member)} />
          <span>${visible(titleOf(member))}</span>
        </a>`,
    )}
  </nav>`;
}
