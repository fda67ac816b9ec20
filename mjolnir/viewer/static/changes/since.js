// What has changed in a file between two patches of it, both made against the same base.
const CONTEXT = 3;

/** The lines of a patch from what `earlier` made to what `later` makes, or null if their bases differ. */
export function changesSince(earlier, later) {
  const base = new Map();
  for (const { before, text } of [...earlier, ...later].filter((line) => line.before)) {
    if ((base.get(before) ?? text) !== text) return null;
    base.set(before, text);
  }
  const known = [...base].sort(([a], [b]) => a - b);
  return inHunks(compared(patched(known, earlier), patched(known, later)));
}

/** As much of the patched file as is known, each line as `{text, number}`. */
function patched(known, patch) {
  const result = [];
  let [next, shift] = [0, 0];
  const copyWhile = (holds) => {
    for (; next < known.length && holds(known[next][0]); next++) {
      result.push({ text: known[next][1], number: known[next][0] + shift });
    }
  };
  for (const { kind, text, before, after } of patch) {
    if (kind === "added") {
      copyWhile((number) => number + shift < after);
      result.push({ text, number: after });
      shift++;
    } else if (kind === "removed") {
      copyWhile((number) => number < before);
      next++;
      shift--;
    }
  }
  copyWhile(() => true);
  return result;
}

/** A patience diff: lines that occur once on each side are matched, and then what is between them. */
function compared(old, fresh, lines = []) {
  const same = ({ text, number }) => lines.push({ kind: "same", text, after: number });
  const most = Math.min(old.length, fresh.length);
  let [head, tail] = [0, 0];
  for (; head < most && old[head].text === fresh[head].text; head++) same(fresh[head]);
  while (tail < most - head && old.at(-1 - tail).text === fresh.at(-1 - tail).text) tail++;
  const [left, right] = [old, fresh].map((side) => side.slice(head, side.length - tail));
  const anchors = longestRise(uniquePairs(left, right));
  let [i, j] = [0, 0];
  for (const [nextI, nextJ] of anchors) {
    compared(left.slice(i, nextI), right.slice(j, nextJ), lines);
    same(right[nextJ]);
    [i, j] = [nextI + 1, nextJ + 1];
  }
  if (anchors.length) compared(left.slice(i), right.slice(j), lines);
  else {
    for (const { text } of left) lines.push({ kind: "removed", text });
    for (const { text, number } of right) lines.push({ kind: "added", text, after: number });
  }
  for (const line of fresh.slice(fresh.length - tail)) same(line);
  return lines;
}

function uniquePairs(...sides) {
  const [left, right] = sides.map((side) => {
    const places = new Map();
    side.forEach(({ text }, index) => places.set(text, places.has(text) ? -1 : index));
    return places;
  });
  return [...left].map(([text, index]) => [index, right.get(text)]).filter(([i, j]) => i >= 0 && j >= 0);
}

/** The most pairs that are in order on both sides. */
function longestRise(pairs) {
  const ends = [];
  for (const pair of pairs) {
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (ends[middle].pair[1] < pair[1]) low = middle + 1;
      else high = middle;
    }
    ends[low] = { pair, previous: ends[low - 1] };
  }
  const rise = [];
  for (let link = ends.at(-1); link; link = link.previous) rise.push(link.pair);
  return rise.reverse();
}

/** Only the changes and the lines around them, with a mark wherever some are left out. */
function inHunks(lines) {
  const isNear = (_, index) =>
    lines.slice(Math.max(index - CONTEXT, 0), index + CONTEXT + 1).some((line) => line.kind !== "same");
  let expected = 1;
  return lines.filter(isNear).flatMap((line) => {
    const skips = line.after > expected;
    if (line.after) expected = line.after + 1;
    return skips ? [{ kind: "hunk", text: "⋯" }, line] : [line];
  });
}
