// What this browser remembers: drafts, unsent prompts and choices.
const PREFIX = "mjolnir.1.";

export function recall(key, otherwise) {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + key)) ?? otherwise;
  } catch {
    return otherwise;
  }
}

export function recallAll(group) {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX + group));
    return keys.map((key) => recall(key.slice(PREFIX.length))).filter(Boolean);
  } catch {
    return [];
  }
}

/** Forgets the key if the value is empty. Returns false if the storage is full or forbidden. */
export function remember(key, value) {
  try {
    if (value) localStorage.setItem(PREFIX + key, JSON.stringify(value));
    else localStorage.removeItem(PREFIX + key);
    return true;
  } catch {
    return false;
  }
}

export function forgetAllBut(kept) {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX) && key !== PREFIX + kept);
    keys.forEach((key) => localStorage.removeItem(key));
  } catch {
    // A storage that is forbidden holds nothing.
  }
}
