// Stroked glyphs on a 24-unit grid.
import { html } from "../lib/ui.js";

const PATHS = {
  attach: "M19 11l-7 8a5 5 0 0 1-7-7l8-8a3.3 3.3 0 0 1 5 5l-8 7.5a1.7 1.7 0 0 1-2.5-2.5l7-7",
  back: "M15 5l-7 7 7 7",
  bell: "M5 17q2-2 2-7a5 5 0 0 1 10 0q0 5 2 7zM10 20h4",
  camera: "M3 8h4l2-3h6l2 3h4v11H3zM9 13a3 3 0 1 0 6 0 3 3 0 1 0-6 0",
  chart: "M4 20h16M7 16v-5M12 16V5M17 16V9",
  check: "M5 13l4 4L19 7",
  chevron: "M9 6l6 6-6 6",
  close: "M6 6l12 12M18 6L6 18",
  down: "M12 5v14M6 13l6 6 6-6",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  edit: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
  eye: "M2 12q10-13 20 0Q12 25 2 12M9.5 12a2.5 2.5 0 1 0 5 0 2.5 2.5 0 1 0-5 0",
  file: "M6 3h8l4 4v14H6zM14 3v4h4",
  fleet: "M4 6h1M9 6h11M4 12h1M9 12h11M4 18h1M9 18h11",
  folder: "M3 6h6l2 2h10v11H3z",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  more: "M5 12h.5M12 12h.5M19 12h.5",
  plus: "M12 5v14M5 12h14",
  search: "M4 11a6 6 0 1 0 12 0 6 6 0 1 0-12 0M15 16l5 5",
  send: "M12 19V5M6 11l6-6 6 6",
  shield: "M12 3l8 3v6q0 6-8 9-8-3-8-9V6zM9 12l2 2 4-4",
  stop: "M7 7h10v10H7z",
  tasks: "M4 7l2 2 3-4M13 7h7M4 16l2 2 3-4M13 16h7",
  terminal: "M5 7l5 5-5 5M12 18h7",
  theme: "M4 12a8 8 0 1 0 16 0 8 8 0 1 0-16 0M12 4v16M12 9l5-3M12 14l7-4M12 19l8-5",
  thought: "M9 18h6M10 21h4M9 15a6 6 0 1 1 6 0",
  tool: "M4 5h16v7H4zM12 12v8",
  up: "M12 19V5M6 11l6-6 6 6",
  warning: "M12 4l9 16H3zM12 10v4M12 17v.1",
};

export function Icon({ name }) {
  return html`<svg class="icon" data-name=${name} viewBox="0 0 24 24" aria-hidden="true">
    <path d=${PATHS[name]} />
  </svg>`;
}
