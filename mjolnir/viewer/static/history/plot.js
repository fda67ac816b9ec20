// A chart over time, drawn by uPlot, with the values under the pointer in words.
import { moment, visible } from "../lib/format.js";
import { html, useLayoutEffect, useRef, useState } from "../lib/ui.js";
import uPlot from "../vendor/uplot.js";

const DAY = 86400;
const TICK_PIXELS = 80;
const SHORTEST_DRAG_PIXELS = 8;

/**
 * `edges` are Unix seconds, one more than there are columns. Each layer is `{label, color, values}`,
 * and `color` names a CSS variable. `zone` is the daemon's.
 * `onZoom(start, end)` hears of a drag, or of a click on a column.
 */
export function Plot({ label, edges, zone, layers, format, isLines, steps, height = 280, onZoom }) {
  const box = useRef();
  const [column, setColumn] = useState(null);
  useLayoutEffect(() => {
    let plot;
    function draw() {
      plot?.destroy();
      const settings = { edges, zone, layers, format, isLines, steps, height, onZoom, setColumn };
      plot = new uPlot(optionsOf(box.current, settings), dataOf(settings), box.current);
    }
    const resizes = new ResizeObserver(() => plot.setSize({ width: box.current.clientWidth, height }));
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    draw();
    resizes.observe(box.current);
    scheme.addEventListener("change", draw);
    addEventListener("themechange", draw);
    return () => {
      resizes.disconnect();
      scheme.removeEventListener("change", draw);
      removeEventListener("themechange", draw);
      plot.destroy();
    };
  }, [JSON.stringify([edges, layers])]);

  const pointed = layers.filter((layer) => layer.values[column]);
  return html`<figure class="plot">
    <div ref=${box} role="img" aria-label=${label} />
    ${pointed.length > 0 &&
    html`<figcaption class="card ${column > edges.length / 2 ? "left" : ""}">
      <b>${spanOf(edges[column], edges[column + 1], zone)}</b>
      ${pointed.map((layer) => html`<span><${Key} ...${layer} /><b>${format(layer.values[column])}</b></span>`)}
    </figcaption>`}
  </figure>`;
}

/** A column's days are the daemon's, wherever the reader is. */
function spanOf(start, end, zone) {
  if (end - start < DAY * 0.9) return moment(start * 1000);
  const [first, last] = [start, end - DAY / 2].map((at) => moment(at * 1000, false, zone));
  return first === last ? first : `${first} – ${last}`;
}

export const Key = ({ label, color }) =>
  html`<span class="key"><i style=${{ background: `var(--${color})` }} />${visible(label)}</span>`;

export const Legend = ({ layers }) =>
  html`<div class="legend">${layers.map((layer) => html`<${Key} ...${layer} />`)}</div>`;

/** Bars are stacked by drawing each running total, the tallest first. */
function dataOf({ edges, layers, isLines }) {
  const middles = edges.slice(1).map((end, n) => (edges[n] + end) / 2);
  let below = [];
  const stacked = ({ values }) => (below = middles.map((_, n) => (below[n] ?? 0) + (values[n] ?? 0)));
  return [middles, ...layers.map(isLines ? (layer) => layer.values : stacked).reverse()];
}

/** In the reader's own locale: the date at midnight, and otherwise the time. */
function timeTicks(plot, ticks, axis, space, step) {
  return ticks.map((seconds) => {
    const at = new Date(seconds * 1000);
    if (step >= 28 * DAY) return at.toLocaleDateString([], { month: "short", year: "numeric" });
    if (step >= DAY || at.toTimeString().startsWith("00:00:00")) return moment(at, false);
    return at.toLocaleTimeString([], { timeStyle: step < 60 ? "medium" : "short" });
  });
}

/** Columns of whole days are marked at their own edges, with the daemon's dates. */
function dayTicks(edges, zone) {
  if (edges[1] - edges[0] < DAY * 0.9) return {};
  const every = (plot) => Math.ceil((edges.length * TICK_PIXELS) / plot.width);
  const isYears = edges.at(-1) - edges[0] > 400 * DAY;
  const parts = { month: "short", [isYears ? "year" : "day"]: "numeric", timeZone: zone };
  return {
    splits: (plot) => edges.slice(0, -1).filter((_, n) => n % every(plot) === 0),
    values: (_, ticks) => ticks.map((at) => new Date(at * 1000).toLocaleDateString([], parts)),
  };
}

function optionsOf(box, { edges, zone, layers, format, isLines, steps, height, onZoom, setColumn }) {
  // A variable may hold `light-dark()`, which only a property resolves.
  function resolved(name) {
    box.style.color = `var(--${name})`;
    return getComputedStyle(box).color;
  }
  const font = `12px ${getComputedStyle(box).fontFamily}`;
  const axis = { font, stroke: resolved("muted"), ticks: { show: false } };
  const bars = uPlot.paths.bars({ size: [0.78, 48] });
  const seriesOf = ({ color }) =>
    isLines
      ? { stroke: resolved(color), width: 2, spanGaps: true, points: { show: true, fill: resolved(color) } }
      : { fill: resolved(color), width: 0, paths: bars, points: { show: false } };

  function zoomable(plot) {
    let from;
    plot.over.classList.add("zoomable");
    plot.over.addEventListener("pointerdown", (event) => (from = event.offsetX));
    plot.over.addEventListener("pointerup", ({ offsetX: to, pointerType }) => {
      const isDrag = Math.abs(to - from) >= SHORTEST_DRAG_PIXELS;
      // A tap is how a finger reads a column.
      if (from === undefined || (!isDrag && pointerType === "touch")) return;
      const [first, last] = [Math.min(from, to), Math.max(from, to)].map((x) => plot.posToIdx(x));
      onZoom(edges[first], edges[last + 1]);
    });
  }

  return {
    width: box.clientWidth,
    height,
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: Boolean(onZoom), setScale: false } },
    scales: {
      x: { range: [edges[0], edges.at(-1)] },
      y: { range: (_, __, most) => [0, most * 1.08 || 1] },
    },
    axes: [
      { ...axis, grid: { show: false }, space: 70, size: 30, gap: 10, values: timeTicks, ...dayTicks(edges, zone) },
      {
        ...axis,
        size: 58,
        space: 40,
        incrs: steps,
        grid: { stroke: resolved("line"), width: 1 },
        values: (_, ticks) => ticks.map((tick) => format(tick).replace(/\.00$/, "")),
      },
    ],
    series: [{}, ...layers.map(seriesOf).reverse()],
    hooks: { setCursor: [(plot) => setColumn(plot.cursor.idx)], ready: onZoom ? [zoomable] : [] },
  };
}
