// Files that wait in this browser for their prompt to be sent. Each is `{id, name, media_type, bytes}`,
// and its content is in the browser's cache, since local storage is too small.
import { departures, request, sessionPath } from "../lib/api.js";
import { visible } from "../lib/format.js";
import { recall, remember } from "../lib/local-storage.js";

const CACHE = "attachments";
const MOST = 10;
const MIB = 2 ** 20;
const [EACH_MIB, TOGETHER_MIB] = [10, 20];

// For those that the cache has no room for.
const inMemory = new Map();

departures.subscribe(() => {
  inMemory.clear();
  caches.delete(CACHE);
});

export const draftFiles = (draft) => recall(`files.${draft}`, []);
export const setDraftFiles = (draft, files) => remember(`files.${draft}`, files.length ? files : null);

/** Why a prompt that has the files `held` cannot take this one too. */
export function refusalOf(file, held) {
  const name = visible(file.name);
  const together = held.reduce((sum, each) => sum + each.bytes, file.size);
  if (held.length >= MOST) return `“${name}” was not attached: a prompt takes at most ${MOST} files.`;
  if (file.size > EACH_MIB * MIB) return `“${name}” was not attached: it is over ${EACH_MIB} MiB.`;
  if (together > TOGETHER_MIB * MIB) return `“${name}” was not attached: the files would be over ${TOGETHER_MIB} MiB together.`;
}

export async function hold(file) {
  const content = await file.arrayBuffer().catch(() => {
    throw new Error(`“${visible(file.name)}” was not attached: it is a folder, or cannot be read.`);
  });
  const held = { id: crypto.randomUUID(), name: file.name, media_type: file.type, bytes: content.byteLength };
  const blob = new Blob([content], { type: file.type });
  try {
    await (await caches.open(CACHE)).put(`/${held.id}`, new Response(blob));
    return held;
  } catch {
    inMemory.set(held.id, blob);
    return { ...held, isUnsaved: true };
  }
}

export function release(files = []) {
  for (const { id } of files) {
    if (!inMemory.delete(id)) caches.open(CACHE).then((cache) => cache.delete(`/${id}`));
  }
}

export async function contentOf({ id, name }) {
  const blob = inMemory.get(id) ?? (await (await caches.match(`/${id}`))?.blob());
  if (!blob) throw new Error(`This browser no longer has “${name}”. Attach it again.`);
  return blob;
}

/** As a request's `attachments`. */
export async function encoded(files = []) {
  const one = async (file) => ({ name: file.name, media_type: file.media_type, data: await base64(await contentOf(file)) });
  return files.length ? Promise.all(files.map(one)) : undefined;
}

function base64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** The content of an attachment that the daemon has. */
export const download = async (session, { id }) => (await request("GET", sessionPath(session, `/attachments/${id}`))).blob();

/** Holds copies of attachments that the daemon has, to go with another prompt. */
export function holdCopies(session, attachments) {
  const copy = async (each) => hold(new File([await download(session, each)], each.name, { type: each.media_type }));
  return Promise.all((attachments ?? []).map(copy));
}

/** Gives the form for a new session the files of prompts that were not sent. */
export async function carryToNew(session, prompts) {
  const held = draftFiles("new");
  const isNew = (file) => !held.some(({ name, bytes }) => name === file.name && bytes === file.bytes);
  const wanted = prompts.flatMap((prompt) => prompt.attachments ?? []).filter(isNew);
  setDraftFiles("new", [...held, ...(await holdCopies(session, wanted))]);
}
