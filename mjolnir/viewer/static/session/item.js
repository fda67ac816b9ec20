// One item of a transcript. Its body comes from an agent, so it may have any shape.
import { Attachments } from "../attachments/shown.js";
import { Lines } from "../changes/lines.js";
import { replacement } from "../changes/patch.js";
import { moment, visible } from "../lib/format.js";
import { html, memo, useState } from "../lib/ui.js";
import { Verbatim } from "../parts/code.js";
import { Icon } from "../parts/icon.js";
import { Markdown } from "../parts/markdown.js";
import { Plan } from "../parts/plan.js";

const TOOL_ICONS = new Map([
  ["read", "file"],
  ["edit", "edit"],
  ["search", "search"],
  ["execute", "terminal"],
  ["fetch", "download"],
  ["think", "thought"],
]);
const ORIGINS = { mailbox: "From the mailbox", continuation: "Continued automatically" };

const VIEWS = {
  user: ({ text, body, created_at_ms }) =>
    html`<div class="said" title=${moment(created_at_ms)}>
      <span class="unseen">You: </span>
      ${body.origin && html`<small>${ORIGINS[body.origin] ?? body.origin}</small>`}
      ${body.steered_into && html`<small>Steered into the turn</small>`}
      <${Verbatim} text=${text} from="start" />
    </div>`,
  agent: ({ text, tail }) => html`<${Markdown} text=${text} tail=${tail} />`,
  thought: ({ text }) =>
    html`<${Fold} icon="thought" title=${text.trimStart().slice(0, 200).split("\n")[0].replaceAll("**", "")}>
      ${() => html`<${Markdown} text=${text} />`}
    <//>`,
  tool: (item) =>
    html`<${Fold} icon=${TOOL_ICONS.get(item.body.kind) ?? "tool"} title=${item.body.title || "Tool call"} status=${item.body.status ?? "pending"}>
      ${() => html`<${ToolDetails} body=${item.body} />`}
    <//>`,
  terminal: ({ text, tail }) => html`<div class="output whole"><${Verbatim} text=${text} tail=${tail} /></div>`,
  plan: ({ body }) => html`<${Plan} entries=${body.entries} />`,
  plan_proposal: ({ text }) =>
    html`<div class="card plan"><h2>Proposed plan</h2><${Markdown} text=${text} /></div>`,
  system: ({ text, body }) => {
    if (body.asked) return html`<div class="exchange"><${Verbatim} text=${text} from="start" /></div>`;
    if (body.answered) return html`<div class="said"><${Verbatim} text=${text} from="start" /></div>`;
    const isFailure = body.outcome ? body.outcome.kind !== "cancelled" : /^Prompt rejected/.test(text);
    return html`<p class=${isFailure ? "notice error lines" : "aside-note"}>${visible(text)}</p>`;
  },
};

export const Item = memo(
  ({ item, session }) =>
    html`${(VIEWS[item.role] ?? VIEWS.system)(item)}<${Attachments} session=${session} files=${item.attachments} />`,
);

/** The child is a function, so that what is folded away costs nothing. */
function Fold({ icon, title, status, children }) {
  const [isOpen, setIsOpen] = useState(false);
  return html`<details class="step" onToggle=${(event) => setIsOpen(event.target.open)}>
    <summary>
      <${Icon} name=${icon} />
      <span class="title">${visible(title)}</span>
      ${status && html`<${Status} status=${status} />`}
    </summary>
    ${isOpen && html`<div class="stack">${children()}</div>`}
  </details>`;
}

function Status({ status }) {
  if (status === "completed") return html`<span class="unseen">done</span>`;
  if (status === "pending" || status === "in_progress") {
    return html`<i class="dot working" role="img" aria-label="running" />`;
  }
  return html`<span class="tag error">${status}</span>`;
}

function ToolDetails({ body }) {
  const output = (text) => html`<div class="output" tabindex="0"><${Verbatim} text=${text} /></div>`;
  const blocks = (body.content ?? []).flatMap((block) => {
    if (typeof block.content?.text === "string") {
      return output(block.content.text.replace(/^```\w*\n(.*)\n```\s*$/s, "$1"));
    }
    if (block.type !== "diff") return [];
    const lines = replacement(String(block.oldText ?? ""), String(block.newText ?? ""));
    return html`<div class="file"><header>${visible(block.path)}</header><${Lines} lines=${lines} /></div>`;
  });
  const isEdit = body.content?.some((block) => block.type === "diff");
  const given = body.rawInput && !isEdit ? readable(body.rawInput) : "";
  if (!blocks.length && body.rawOutput) blocks.push(output(readable(body.rawOutput)));
  if (!given && !blocks.length) return html`<p class="muted">Nothing was reported.</p>`;
  return html`${given && output(given)}${blocks}`;
}

/** A tool's arguments, one to a line. They are JSON unless they were too long, and so were cut. */
function readable(given) {
  try {
    const values = typeof given === "string" ? JSON.parse(given) : given;
    if (values.constructor !== Object) return JSON.stringify(values);
    const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value));
    return Object.entries(values)
      .map(([name, value]) => `${name}: ${shown(value)}`)
      .join("\n");
  } catch {
    return String(given);
  }
}
