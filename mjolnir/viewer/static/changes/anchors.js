// Tying a comment to lines of a diff, and finding them again once the diff has changed.
import { signed } from "./patch.js";

const QUOTED_LINES = 200;
const QUOTED_CHARACTERS = 500;

const quoted = (line) => signed(line).slice(0, QUOTED_CHARACTERS).toWellFormed();
const numberOn = (side, line) => (side === "new" ? line.after : line.before);

/** A comment's `lines`, for the lines from one index to another. */
export function anchor(lines, from, to) {
  const chosen = lines.slice(Math.min(from, to), Math.max(from, to) + 1);
  const side = chosen.some((line) => line.after) ? "new" : "old";
  const numbers = chosen.map((line) => numberOn(side, line)).filter(Boolean);
  const shown = chosen.length > QUOTED_LINES ? [...chosen.slice(0, QUOTED_LINES), { text: "…" }, chosen.at(-1)] : chosen;
  return { side, first: numbers[0], last: numbers.at(-1), quote: shown.map(quoted).join("\n") };
}

/** The index of its last line: the nearest that reads the same. It is -1 if that code has gone. */
export function locate(lines, { side, last, quote }) {
  const ending = quote.split("\n").at(-1);
  const reads = (line) => !ending || line.text === ending || quoted(line) === ending;
  let [found, nearest, number] = [-1, Infinity, 0];
  lines.forEach((line, index) => {
    number = numberOn(side, line) ?? number;
    const distance = Math.abs(number - last);
    if (distance < nearest && line.kind !== "hunk" && reads(line)) [found, nearest] = [index, distance];
  });
  return found;
}

export function inWords({ side, first, last }) {
  return `${side === "old" ? "removed " : ""}${first === last ? `line ${first}` : `lines ${first}–${last}`}`;
}
