// The charts of what sessions were doing, and of how long they worked unattended.
import { count, duration, plural, visible } from "../lib/format.js";
import { html } from "../lib/ui.js";
import { Figures, Nothing, TIME_STEPS, WHOLE_STEPS, edgesOf } from "./figures.js";
import { Legend, Plot } from "./plot.js";

const PANELS = 12;
const PERCENTILES = [["p95", "95th percentile"], ["p50", "Median"], ["p5", "5th percentile"]];

const edgesIn = (data) => edgesOf(data.bucket_starts, data.bucket_seconds);

function valuesOf(data, buckets, field) {
  const byStart = new Map(buckets.map((bucket) => [bucket.ts, bucket[field]]));
  return data.bucket_starts.map((start) => byStart.get(start) ?? null);
}

const More = ({ number }) => number > 0 && html`<p class="muted">And ${plural(number, "quieter project")}.</p>`;

function Panel({ project, note, drill, ...plot }) {
  return html`<section class="card padded">
    <h2 class="group"><a data-row href=${drill(project)}>${visible(project || "No project")}</a><small>${note}</small></h2>
    <${Plot} label=${visible(project || "No project")} height=${150} ...${plot} />
  </section>`;
}

export function States({ data, drill }) {
  if (!data.projects.length) return html`<${Nothing} data=${data} />`;
  const layersOf = (project) =>
    Object.entries(data.by_state).map(([state, rows]) => ({ label: state, color: state, values: rows[project] }));
  const { peak, current } = data.concurrency;
  return html`<${Figures} figures=${[["Most at once", peak], ["Now", current]]} />
    <${Legend} layers=${layersOf(data.projects[0])} />
    ${data.projects.slice(0, PANELS).map(
      (project) =>
        html`<${Panel} key=${project} ...${{ project, drill }} note="sessions in each state" edges=${edgesIn(data)} zone=${data.timezone} layers=${layersOf(project)} format=${count} steps=${WHOLE_STEPS} />`,
    )}
    <${More} number=${data.projects.length - PANELS} />`;
}

export function Autonomy({ data, drill }) {
  if (!data.panels.length) return html`<${Nothing} data=${data} />`;
  const { longest, longest_project, peak, peak_project, runs } = data.summary;
  const figures = [
    ["Longest run", duration(longest), visible(longest_project)],
    ["Most at once", peak, visible(peak_project)],
    ["Runs", runs],
  ];
  const panel = ({ project, buckets, ...own }) => {
    const layers = [{ label: "Longest run", color: "series-0", values: valuesOf(data, buckets, "longest") }];
    const note = `${plural(own.runs, "run")}, ${duration(own.total_seconds)} in all`;
    return html`<${Panel} key=${project} ...${{ project, note, layers, drill }} edges=${edgesIn(data)} zone=${data.timezone} format=${duration} steps=${TIME_STEPS} />`;
  };
  return html`<${Figures} figures=${figures} />${data.panels.map(panel)}<${More} number=${data.more_projects} />`;
}

export function Durations({ data }) {
  if (!data.buckets.length) return html`<${Nothing} data=${data} />`;
  const layers = PERCENTILES.map(([field, label], n) => ({
    label,
    color: `series-${n}`,
    values: valuesOf(data, data.buckets, field),
  }));
  const figures = PERCENTILES.map(([field, label]) => [label, duration(data.summary[field])]);
  const thin = data.buckets.filter((bucket) => bucket.thin).length;
  return html`<${Figures} figures=${[...figures, ["Runs", data.summary.count]]} />
    <div class="card padded">
      <${Plot} label="The length of runs over time" isLines edges=${edgesIn(data)} zone=${data.timezone} layers=${layers} format=${duration} steps=${TIME_STEPS} />
      <${Legend} layers=${layers} />
    </div>
    ${thin > 0 && html`<p class="muted">Fewer than ${data.sample_floor} runs are behind ${plural(thin, "point")}.</p>`}`;
}
