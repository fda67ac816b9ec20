// The charts of what became of the work.
import { count, dollars, duration, percent, plural, sentence, visible } from "../lib/format.js";
import { html } from "../lib/ui.js";
import { Empty } from "../parts/notices.js";
import { Figures, Nothing } from "./figures.js";
import { Legend } from "./plot.js";

const FATES = [
  { field: "productive_cost", label: "Kept", color: "ready" },
  { field: "reverted_cost", label: "Reverted", color: "error" },
  { field: "unknown_cost", label: "Not known", color: "series-rest" },
];
const DORA = [
  ["deployment_frequency", "Deployment frequency", (value) => `${count(value)} a week`],
  ["lead_time", "Lead time", (hours) => duration(hours * 3600)],
  ["change_failure_rate", "Change failure rate", (value) => percent(value / 100)],
  ["mttr", "Time to restore", (hours) => duration(hours * 3600)],
];

export function Yield({ data, drill }) {
  if (!data.projects.length) return html`<${Nothing} data=${data} />`;
  const whole = (project) => project.total_cost + project.unknown_cost;
  const most = Math.max(...data.projects.map(whole)) || 1;
  const share = (project) => (project.total_cost ? percent(project.yield) : "–");
  const bar = (project, { field, label, color }) =>
    html`<i title="${label}: ${dollars(project[field])}" style=${{ width: `${(100 * project[field]) / most}%`, background: `var(--${color})` }} />`;
  const row = (project) =>
    html`<li key=${project.project}>
      <a data-row href=${drill(project.project)}>
        <span class="name">${visible(project.project || "No project")}</span>
        <span class="bar grow">${FATES.map((fate) => bar(project, fate))}</span>
        <small class="cost">${dollars(whole(project))}</small>
        <b class="cost">${share(project)}</b>
      </a>
    </li>`;
  const figures = FATES.map(({ field, label }) => [label, dollars(data[field])]);
  return html`<${Figures} figures=${[["Yield", share(data)], ...figures]} />
    <${Legend} layers=${FATES} />
    <ul class="card listing" aria-label="Projects">${data.projects.map(row)}</ul>`;
}

export function Dora({ data }) {
  if (!data.available) {
    return html`<${Empty} icon="chart" title="No releases to measure"><p>${sentence(data.message)}</p><//>`;
  }
  const figures = DORA.map(([field, name, format]) => {
    const { available, value, sample_size, message } = data[field];
    return available ? [name, format(value), `From ${plural(sample_size, "sample")}`] : [name, "–", sentence(message)];
  });
  return html`<${Figures} figures=${figures} />`;
}
