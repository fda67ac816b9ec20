// Values that outlive the components which show them.
import { useLayoutEffect, useState } from "./ui.js";

export class Store {
  #listeners = new Set();

  constructor(value) {
    this.value = value;
  }

  set(value) {
    if (value === this.value) return;
    this.value = value;
    for (const listener of [...this.#listeners]) listener(value);
  }

  /** Returns the function that unsubscribes. */
  subscribe(listener) {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}

/** The store's value, or the part of it that `pick` gives. Only a change of that draws again. */
export function useStore(store, pick = (value) => value) {
  const [, redraw] = useState();
  const shown = pick(store.value);
  useLayoutEffect(() => {
    const check = () => pick(store.value) !== shown && redraw({});
    check();
    return store.subscribe(check);
  });
  return shown;
}

/** Calls `action` once, a moment after the first of any number of calls. */
export function batched(action, milliseconds = 80) {
  let timer = null;
  return () => {
    timer ??= setTimeout(() => {
      timer = null;
      action();
    }, milliseconds);
  };
}
