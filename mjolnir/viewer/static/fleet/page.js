// Every live session: those that need a person, and then the rest by project.
import { dollars, plural, visible } from "../lib/format.js";
import { Store, useStore } from "../lib/store.js";
import { html, useEffect, useState } from "../lib/ui.js";
import { Segments } from "../parts/fields.js";
import { Empty, Loading } from "../parts/notices.js";
import { byProject, matches, needsPerson } from "./members.js";
import { Call, Row } from "./row.js";

const VIEWS = [
  ["all", "All", () => true],
  ["needy", "Needs you", needsPerson],
  ["working", "Working", (member) => member.state === "working"],
  ["ready", "Idle", (member) => member.state === "ready"],
];
// A screenful is drawn at once, and the rest in steps that leave the page responsive.
const [FIRST_ROWS, ROWS_PER_STEP] = [24, 60];

// A phone has no room for a filter that so few sessions do not need.
const FEW = 8;

// It outlives the page, so that coming back finds the list as it was left.
const narrowing = new Store({ view: "all", text: "" });
const narrow = (changes) => narrowing.set({ ...narrowing.value, ...changes });

/** `above` and `below` go round the list, and `empty` stands in for it. */
export function FleetPage({ fleet, Answer, action, above, below, empty }) {
  const members = useStore(fleet, (now) => now.members);
  const { view, text } = useStore(narrowing);
  const found = members?.filter((member) => matches(member, text)) ?? [];
  const tops = (list) => list.filter((member) => !member.parent_id || needsPerson(member));
  const options = VIEWS.map(([name, words, has]) => [
    name,
    html`${words} <small>${tops(found).filter(has).length}</small>`,
  ]);
  const shown = found.filter(VIEWS.find(([name]) => name === view)[2]);
  return html`<div class="page stack">
    <header class="toolbar"><h1 class="grow">Fleet</h1>${action}</header>
    ${above}
    ${!members && html`<${Loading} />`}
    ${members?.length === 0 && empty}
    ${members?.length > 0 &&
    html`<div class="toolbar filters">
        <${Segments} label="Show" options=${options} value=${view} onChange=${(chosen) => narrow({ view: chosen })} />
        <input type="search" class=${members.length <= FEW && !text ? "desk" : ""} aria-label="Filter" placeholder="Filter" value=${text} onInput=${(event) => narrow({ text: event.target.value })} />
      </div>
      <${Lists} members=${text ? shown : tops(shown)} everyone=${members} Answer=${Answer} />`}
    ${below}
  </div>`;
}

function Lists({ members, everyone, Answer }) {
  const [limit, setLimit] = useState(FIRST_ROWS);
  useEffect(() => {
    if (limit < members.length) setLimit(limit + ROWS_PER_STEP);
  }, [limit, members.length]);
  if (!members.length) return html`<${Empty} icon="check" title="No session matches" />`;

  let room = limit;
  const fitting = (list) => list.slice(0, Math.max((room -= list.length) + list.length, 0));
  const needy = members.filter(needsPerson);
  // A watched sub-agent's cost is in its parent's already, and a managed one's is not.
  const listed = new Set(members.map((each) => each.id));
  const helpers = Map.groupBy(everyone.filter((each) => each.managed && !listed.has(each.id)), (each) => each.parent_id);
  const withHelpers = ({ id, managed, parent_id, cost_usd = 0 }) =>
    !managed && listed.has(parent_id) ? 0 : cost_usd + spent(helpers.get(id) ?? []);
  const spent = (list) => list.reduce((sum, member) => sum + withHelpers(member), 0);
  return html`${needy.length > 0 &&
    html`<section aria-label="Needs you">
      <h2 class="group">Needs you <small>${needy.length}</small></h2>
      <ul class="stack">
        ${fitting(needy).map((each) => html`<${Call} key=${each.id} member=${each} Answer=${Answer} />`)}
      </ul>
    </section>`}
    ${byProject(members).map(
      ([project, own]) =>
        room > 0 &&
        html`<section key=${project}>
          <h2 class="group">
            ${visible(project)}
            <small>${plural(own.length, "session")}${spent(own) > 0 && ` · ${dollars(spent(own))}`}</small>
          </h2>
          <ul class="card rows">
            ${fitting(own).map((each) => html`<${Row} key=${each.id} member=${each} />`)}
          </ul>
        </section>`,
    )}`;
}
