// xterm.js, fitted to an element. This module is loaded only when a terminal is opened.
import { FitAddon } from "../vendor/xterm-fit.js";
import { Terminal } from "../vendor/xterm.js";
import "./adopted-style.js";

const SCROLLBACK_LINES = 10_000;

await new Promise((onload) => {
  const href = new URL("../vendor/xterm.css", import.meta.url);
  document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href, onload, onerror: onload }));
});

/** It is disposed of when `signal` is aborted. */
export function openScreen(element, signal) {
  const { fontFamily, fontSize, color, backgroundColor } = getComputedStyle(element);
  const screen = new Terminal({
    fontFamily,
    fontSize: parseFloat(fontSize),
    theme: { foreground: color, background: backgroundColor },
    scrollback: SCROLLBACK_LINES,
    minimumContrastRatio: 4.5,
  });
  const fitting = new FitAddon();
  screen.loadAddon(fitting);
  screen.open(element);
  fitting.fit();
  const resizes = new ResizeObserver(() => fitting.fit());
  resizes.observe(element);
  scrollByTouch(screen, element, signal);
  signal.addEventListener("abort", () => {
    resizes.disconnect();
    screen.dispose();
  });
  return screen;
}

/** By pointer events, which go on after the row that was touched has been drawn again. */
function scrollByTouch(screen, element, signal) {
  let lastY;
  element.addEventListener("pointerdown", (event) => (lastY = event.clientY), { signal });
  function moved(event) {
    const lines = Math.trunc(((lastY - event.clientY) * screen.rows) / element.clientHeight);
    if (event.pointerType !== "touch" || !lines) return;
    lastY = event.clientY;
    screen.scrollLines(lines);
  }
  element.addEventListener("pointermove", moved, { signal });
}
