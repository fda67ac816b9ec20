// The charts of an amount over time, stacked by who contributed it.
import { count, dollars, grams, percent, visible } from "../lib/format.js";
import { html, useState } from "../lib/ui.js";
import { Notice } from "../parts/notices.js";
import { Figures, Nothing, WHOLE_STEPS } from "./figures.js";
import { Key, Legend, Plot } from "./plot.js";

const FORMATS = { tokens: count, co2: grams, agents: count };
const COLORS = 6;
const LISTED_AT_ONCE = 12;
const MOST_COLUMNS = 62;
const MERGED_BUCKETS = [1, 2, 3, 6, 7, 10, 15, 30, 60];

/** `drill(label)` is the address of a contributor's own chart, if it has one. */
export function Series({ data, nameOf, drill, onZoom }) {
  const [limit, setLimit] = useState(LISTED_AT_ONCE);
  if (!data.series.length) return html`<${Nothing} data=${data} />`;
  const format = FORMATS[data.chart] ?? dollars;
  const isPeak = data.chart === "agents";
  const { edges, contributors, forecast } = columnsOf(data, isPeak ? Math.max : (a, b) => a + b);
  const named = contributors.map((each, rank) => ({
    ...each,
    label: nameOf(each.id),
    color: rank < COLORS ? `series-${rank}` : "series-rest",
  }));
  const rest = named.slice(COLORS);
  const others = edges.slice(1).map((_, n) => rest.reduce((sum, each) => sum + (each.values[n] ?? 0), 0));
  const layers = [
    ...named.slice(0, COLORS),
    { label: "Others", color: "series-rest", values: others },
    { label: "Forecast", color: "line-strong", values: forecast },
  ];
  const row = (each) =>
    html`<li key=${each.id}>
      <${drill(each.id) ? "a" : "div"} href=${drill(each.id)} data-row>
        <span class="grow"><${Key} ...${each} /></span>
        ${!isPeak && html`<small>${percent(each.total / data.total)}</small>`}
        <b class="cost">${format(each.total)}</b>
      <//>
    </li>`;
  return html`<${Figures} figures=${figuresOf(data, format)} />
    <div class="card padded">
      <${Plot} label="${visible(data.chart)} over time, by ${data.group}" steps=${isPeak ? WHOLE_STEPS : undefined} zone=${data.timezone} ...${{ edges, layers, format, onZoom }} />
      <${Legend} layers=${layers.filter((layer) => layer.values.some(Boolean))} />
    </div>
    <ul class="card listing" aria-label="Contributors">${named.slice(0, limit).map(row)}</ul>
    ${named.length > limit && html`<button onClick=${() => setLimit(limit * 4)}>Show more</button>`}
    ${data.unpriced_tokens > 0 &&
    html`<${Notice}>${count(data.unpriced_tokens)} tokens have no known price, and are left out.<//>`}`;
}

function figuresOf({ total, forecast, token_split: split, concurrency }, format) {
  if (concurrency) {
    const { peak, average, current } = concurrency;
    return [["Most at once", peak], ["On average", average.toFixed(2)], ["Now", current]];
  }
  return [
    ["Total", format(total)],
    ["With the forecast", forecast && format(forecast.projected)],
    ...["Input", "Output", "Cache"].map((kind) => [kind, split && count(split[kind.toLowerCase()])]),
  ];
}

/** Buckets are merged until each is wide enough to see. The forecast's columns come last. */
function columnsOf(data, combine) {
  const starts = data.bucket_starts;
  const ahead = data.forecast?.series ?? [];
  const size = MERGED_BUCKETS.find((each) => starts.length / each <= MOST_COLUMNS) ?? 60;
  const past = Math.ceil(starts.length / size);
  const firsts = (times) => times.filter((_, n) => n % size === 0);
  const columnAt = new Map(starts.map((start, n) => [start, Math.floor(n / size)]));

  const contributors = [...Map.groupBy(data.series, (point) => point.project)].map(([id, points]) => {
    const values = [];
    for (const { ts, value } of points) {
      values[columnAt.get(ts)] = combine(values[columnAt.get(ts)] ?? 0, value);
    }
    return { id, values, total: values.reduce((a, b) => combine(a, b)) };
  });
  const forecast = [];
  ahead.forEach(({ value }, n) => {
    const column = past + Math.floor(n / size);
    forecast[column] = (forecast[column] ?? 0) + value;
  });
  const later = ahead.map((point) => point.ts);
  // The last column may hold fewer buckets than the others.
  const end = (later.at(-1) ?? starts.at(-1)) + data.bucket_seconds;
  const edges = [...firsts(starts), ...firsts(later), end];
  return { edges, forecast, contributors: contributors.sort((a, b) => b.total - a.total) };
}
