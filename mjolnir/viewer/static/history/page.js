// Every history chart. The question is in the address, so Back undoes a drill-down.
import { get } from "../lib/api.js";
import { moment, visible } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { go, link } from "../lib/router.js";
import { html } from "../lib/ui.js";
import { Menu, Segments } from "../parts/fields.js";
import { Icon } from "../parts/icon.js";
import { Loaded, Notice } from "../parts/notices.js";
import { Autonomy, Durations, States } from "./activity.js";
import { Nothing } from "./figures.js";
import { Dora, Yield } from "./outcomes.js";
import { Series } from "./series.js";

// A chart's name, its view, the parameter that sets its period, and what it shows.
const CHARTS = {
  cost: ["Cost", Series, "range", "What was spent, at list prices."],
  tokens: ["Tokens", Series, "range", "Tokens sent, received and cached."],
  models: ["Models", Series, "range", "What was spent on each model."],
  providers: ["Providers", Series, "range", "What was spent with each provider."],
  co2: ["CO₂e", Series, "range", "An estimate from tokens, not a measurement."],
  agents: ["Agents", Series, "range", "Each project's most sessions at once."],
  state: ["Activity", States, "granularity", "How many sessions were in each state."],
  yield: ["Yield", Yield, "range", "Spend on work that was kept, or was later reverted."],
  dora: ["DORA", Dora, "range", "Delivery figures, from a repository's vX.Y.Z tags."],
  autonomy_projects: ["Autonomy", Autonomy, "window", "Each project's longest run of unbroken work."],
  autonomy_duration: ["Run length", Durations, "window", "How long agents work before they stop."],
};
const PERIODS = {
  range: [["day", "Day"], ["week", "Week"], ["month", "30 days"], ["this-month", "This month"], ["year", "Year"]],
  window: [["30d", "30 days"], ["1y", "Year"]],
  granularity: ["1m", "10m", "60m", "8h", "24h", "7d", "1mo", "6mo", "1y"].map((each) => [each, each]),
};
const DEFAULTS = { chart: "cost", group: "project", range: "week", window: "30d", granularity: "60m" };
const GROUPS = ["project", "branch", "provider", "model", "session"];
const GROUPED = new Set(["cost", "tokens", "co2"]);
const SESSION_ID = /^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$/;
const BELOW = { project: "branch", branch: "session", provider: "model", model: "session", session: "model" };

export function HistoryPage({ place, fleet }) {
  const query = { ...DEFAULTS, ...place.query };
  if (!Object.hasOwn(CHARTS, query.chart)) query.chart = DEFAULTS.chart;
  if (query.group === "token_type" && query.chart !== "tokens") query.group = DEFAULTS.group;
  const [, View, period, about] = CHARTS[query.chart];
  const isDora = query.chart === "dora";
  const projects = useLoad(() => (isDora ? projectsOfTheYear() : []), [isDora]).value ?? [];
  if (isDora) query.project ??= projects[0];
  const chart = useLoad(() => (isDora && !query.project ? null : get("/history", { ...query, filter_group: true })), [query]);

  const address = (changes) => link(["history"], { ...place.query, ...changes });
  const change = (changes) => go(address(changes));
  const titles = new Map(Object.entries(chart.value?.titles ?? {}));
  const nameOf = (id) => fleet.value.members?.find((each) => each.id === id)?.title || titles.get(id) || shortened(id);
  const drill = (label) => {
    const deeper = drilled(query, chart.value.group ?? "project", label);
    return deeper ? address(deeper) : undefined;
  };
  const groups = [...GROUPS, ...(query.chart === "tokens" ? ["token_type"] : [])];
  return html`<div class="page stack">
    <h1>History</h1>
    <nav class="tabs desk" aria-label="Charts">
      ${Object.entries(CHARTS).map(
        ([name, [words]]) =>
          html`<a href=${address({ chart: name })} aria-current=${name === query.chart && "page"}>${words}</a>`,
      )}
    </nav>
    <div class="toolbar filters">
      <${Segments} label="Period" options=${PERIODS[period]} value=${period === "range" && query.start ? null : query[period]} onChange=${(value) => change({ [period]: value, start: null, end: null })} />
      <${Menu} class="phone" aria-label="Chart" value=${query.chart} options=${Object.entries(CHARTS).map(([name, [words]]) => [name, words])} onChange=${(name) => change({ chart: name })} />
      ${GROUPED.has(query.chart) &&
      html`<${Menu} aria-label="Group" value=${query.group} options=${groups.map((each) => [each, `By ${each.replace("_", " ")}`])} onChange=${(group) => change({ group })} />`}
      ${projects.length > 0 &&
      html`<${Menu} aria-label="Project" value=${query.project} options=${projects.map((each) => [each, each])} onChange=${(project) => change({ project })} />`}
    </div>
    <div class="buttons">
      <p class="muted">${about}</p>
      ${narrowings(query, period, nameOf).map(
        ([words, undo]) =>
          html`<a class="button chip" href=${address(undo)} title="Remove">${visible(words)}<${Icon} name="close" /></a>`,
      )}
    </div>
    ${chart.value?.includes_managed === false &&
    html`<${Notice}>Sessions that Mjolnir runs are left out, until <code>mj permissions grant mjolnir</code>.<//>`}
    <${Loaded} from=${chart}>
      ${(data) => html`<${data ? View : Nothing} data=${data ?? {}} ...${{ nameOf, drill }} onZoom=${(start, end) => change({ start, end })} />`}
    <//>
  </div>`;
}

const shortened = (label) => (SESSION_ID.test(label) ? `Session ${label.slice(0, 8)}` : label || "None");

async function projectsOfTheYear() {
  const { projects } = await get("/history", { chart: "yield", range: "year" });
  return projects.map((each) => each.project).filter(Boolean);
}

/** The parameters that look inside one contributor. There is one scope, so the last becomes a filter. */
function drilled({ chart, scope = "" }, group, label) {
  const [field, value] = splitScope(scope);
  if (!label || group === "token_type" || field === "session") return null;
  const kept = (field === "project" || field === "provider") && !value.includes(",") && { [field]: value };
  return { ...kept, chart: GROUPED.has(chart) ? chart : "cost", scope: `${group}:${label}`, group: BELOW[group] };
}

const splitScope = (scope) => [scope.split(":")[0], scope.slice(scope.indexOf(":") + 1)];

/** Each way in which the question is narrowed, with the parameters that undo it. */
function narrowings({ chart, scope, project, provider, start, end }, period, nameOf) {
  const [field, value] = splitScope(scope ?? "");
  const isDora = chart === "dora";
  return [
    project && !isDora && [`project: ${project}`, { project: null }],
    provider && !isDora && [`provider: ${provider}`, { provider: null }],
    scope && !isDora && [`${field}: ${nameOf(value)}`, { scope: null, group: field }],
    start && period === "range" && [`${moment(start * 1000)} to ${moment(end * 1000)}`, { start: null, end: null }],
  ].filter(Boolean);
}
