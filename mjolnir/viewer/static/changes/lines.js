// The lines of a diff. Of a long one, only the blocks near the screen are drawn.
import { visible } from "../lib/format.js";
import { html, useLayoutEffect, useRef, useState } from "../lib/ui.js";

export const LINES_AT_ONCE = 1500;
const BLOCK_LINES = 100;
const LINE_PIXELS = 20.6;
const LONGEST_LINE = 5000;
const SIGNS = { added: "+", removed: "−" };

/**
 * With `onPick`, each line's number is a button. `picked` is `[first, last]`, and `below` maps a
 * line to what is shown under it. Both go by index.
 */
export function Lines({ lines, isLazy = lines.length > LINES_AT_ONCE, onPick, picked = [], below }) {
  const row = (line, index) =>
    html`<${Line} line=${line} isPicked=${index >= picked[0] && index <= picked[1]} onPick=${onPick && (() => onPick(index))} />
      ${below?.get(index)}`;
  const blocks = [];
  for (let start = 0; start < lines.length; start += BLOCK_LINES) {
    const count = Math.min(BLOCK_LINES, lines.length - start);
    const isHeld = !isLazy || (picked[1] >= start && picked[1] < start + count);
    const draw = () => lines.slice(start, start + count).map((line, offset) => row(line, start + offset));
    blocks.push(html`<${Block} count=${count} isHeld=${isHeld} draw=${draw} />`);
  }
  return blocks;
}

/** Out of sight it is empty, and as high as it was when last drawn. */
function Block({ count, isHeld, draw }) {
  const box = useRef();
  const [{ isNear, height }, setSight] = useState({});
  useLayoutEffect(() => {
    const look = (entries) => {
      const { isIntersecting, boundingClientRect } = entries.at(-1);
      setSight({ isNear: isIntersecting, height: box.current?.firstChild && boundingClientRect.height });
    };
    const observer = new IntersectionObserver(look, { root: box.current.closest(".scrolls, .scroller"), rootMargin: "1200px" });
    observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  const isDrawn = isHeld || isNear;
  return html`<div class="diff" ref=${box} style=${{ height: isDrawn ? "" : `${height || count * LINE_PIXELS}px` }}>${isDrawn && draw()}</div>`;
}

function Line({ line: { kind, text, before, after }, isPicked, onPick }) {
  const numbers = html`<i data-number=${before} /><i data-number=${after} />`;
  const name = after ? `line ${after}` : before && `removed line ${before}`;
  return html`<div class="${kind} ${isPicked ? "picked" : ""}">
    ${onPick && name ? html`<button aria-label="Comment on ${name}" onClick=${onPick}>${numbers}</button>` : numbers}
    <b>${SIGNS[kind]}</b>
    <code>${visible(text.slice(0, LONGEST_LINE))}${text.length > LONGEST_LINE && " … (cut)"}</code>
  </div>`;
}
