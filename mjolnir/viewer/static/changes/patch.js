// Reading a Git patch. A line is `{kind, text, before, after}`, with its number on each side.
const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)/;
const KINDS = { "+": "added", "-": "removed", " ": "same" };
const SIGNS = { added: "+", removed: "-", same: " " };
const ESCAPES = { t: "\t", n: "\n", r: "\r" };
const NOTES = [
  ["new file", "new"],
  ["deleted file", "deleted"],
  ["new mode", "mode changed"],
  ["Binary files", "binary"],
  ["GIT binary patch", "binary"],
];

/** Each file as `{path, notes, added, removed, lines, version}`. Git's ids make its `version`. */
export function parsePatch(patch) {
  const files = [];
  let file, numbers;
  for (const line of patch.split("\n")) {
    const hunk = HUNK.exec(line);
    if (line.startsWith("diff --git ")) {
      // A file that becomes a link has two patches.
      const path = pathIn(line);
      if (path !== file?.path) files.push((file = { path, notes: [], added: 0, removed: 0, lines: [], version: "" }));
      numbers = null;
    } else if (hunk) {
      numbers = { before: Number(hunk[1]), after: Number(hunk[2]) };
      file.lines.push({ kind: "hunk", text: line });
    } else if (numbers) addLine(file, line, numbers);
    else if (file) readHeader(file, line);
  }
  return files;
}

/** The patch that `parsePatch` would read these lines from. */
export const patchOf = (lines) => ["diff --git a/file b/file", ...lines.map(signed)].join("\n");
export const signed = ({ kind, text }) => (SIGNS[kind] ?? "") + text;

function addLine(file, line, numbers) {
  const kind = KINDS[line[0]];
  if (kind) {
    const before = kind === "added" ? undefined : numbers.before++;
    const after = kind === "removed" ? undefined : numbers.after++;
    file.lines.push({ kind, text: line.slice(1), before, after });
    if (kind !== "same") file[kind] += 1;
  } else if (line) file.lines.push({ kind: "hunk", text: line });
}

function readHeader(file, line) {
  if (/^(index|new mode|rename from) /.test(line)) file.version += `${line}\n`;
  const [, side, name] = /^(?:rename|copy) (from|to) (.*)/.exec(line) ?? [];
  if (side === "to") file.path = unquoted(name);
  if (side === "from") file.notes.push(`from ${unquoted(name)}`);
  file.notes.push(...NOTES.filter(([start]) => line.startsWith(start)).map(([, note]) => note));
}

/** The line names the path twice, unless it is a rename, whose header names it again. */
function pathIn(line) {
  const both = line.slice("diff --git ".length);
  return unquoted(both.slice(Math.ceil(both.length / 2))).replace(/^b\//, "");
}

function unquoted(path) {
  if (!path.startsWith('"')) return path;
  return path.slice(1, -1).replace(/((?:\\[0-7]{3})+)|\\(.)/g, (_, octal, letter) => {
    if (letter) return ESCAPES[letter] ?? letter;
    const codes = Uint8Array.from(octal.slice(1).split("\\"), (code) => parseInt(code, 8));
    return new TextDecoder().decode(codes);
  });
}

/** The lines of an edit that is given as the text before and after, less what both share. */
export function replacement(oldText, newText) {
  const [old, fresh] = [oldText, newText].map((text) => (text ? text.split("\n") : []));
  const most = Math.min(old.length, fresh.length);
  let head = 0;
  let tail = 0;
  while (head < most && old[head] === fresh[head]) head++;
  while (tail < most - head && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const as = (kind, texts) => texts.map((text) => ({ kind, text }));
  return [
    ...as("same", old.slice(0, head).slice(-3)),
    ...as("removed", old.slice(head, old.length - tail)),
    ...as("added", fresh.slice(head, fresh.length - tail)),
    ...as("same", old.slice(old.length - tail).slice(0, 3)),
  ];
}
