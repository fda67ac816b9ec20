// Loading, acting and telling the time.
import { Store, useStore } from "./store.js";
import { useEffect, useState } from "./ui.js";

/** Counts the times that the daemon has been reached, so that what failed can be tried again. */
export const connections = new Store(0);

/**
 * Loads whenever `keys` change. `value` is the last that arrived, and `isCurrent` says whether it
 * is for these keys.
 */
export function useLoad(load, keys) {
  const [result, setResult] = useState({});
  const [attempt, setAttempt] = useState(0);
  const reload = () => setAttempt((count) => count + 1);
  const key = JSON.stringify(keys);
  useEffect(() => {
    let isWanted = true;
    Promise.resolve(load()).then(
      (value) => isWanted && setResult({ key, value }),
      (error) => isWanted && setResult({ key, error }),
    );
    return () => (isWanted = false);
  }, [key, attempt]);
  useEffect(() => result.error && connections.subscribe(reload), [result.error]);
  return { value: result.value, error: result.error, isCurrent: result.key === key, reload };
}

/** `run(work)` does one thing at a time, and keeps its failure to be shown while that holds. */
export function useAction() {
  const [state, setState] = useState({ isBusy: false });
  async function run(work) {
    if (state.isBusy) return;
    setState({ isBusy: true });
    try {
      await work();
      setState({ isBusy: false });
    } catch (error) {
      setState({ isBusy: false, error });
    }
  }
  useEffect(
    () => state.error?.status === 0 && connections.subscribe(() => setState({ isBusy: false })),
    [state.error],
  );
  return { ...state, run };
}

/** Calls `action` when the person comes back to this page, perhaps from another device. */
export function useReturn(action) {
  useEffect(() => {
    addEventListener("focus", action);
    return () => removeEventListener("focus", action);
  }, []);
}

/** `value`, once it has stopped changing for a moment. */
export function useSettled(value, milliseconds) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

const now = new Store(Date.now());
setInterval(() => document.hidden || now.set(Date.now()), 1000);

/** What `describe` makes of the time, kept up to date. */
export const useClock = (describe) => useStore(now, () => describe(Date.now()));
