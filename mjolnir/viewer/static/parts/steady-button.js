// A control that has just moved or appeared takes no click, which was meant for something else.
import { html, useLayoutEffect, useRef, useState } from "../lib/ui.js";

// Longer than a slow double click.
const SETTLING_MS = 700;
const LOOK_MS = 100;

let lastClicked = null;

// The second click of a pair counts only on the button that took the first.
addEventListener(
  "click",
  (event) => {
    const button = event.target.closest?.("button");
    if (button && event.detail > 1 && button !== lastClicked) refuse(event);
    else lastClicked = button;
  },
  true,
);

function refuse(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** For a choice that cannot be taken back. The keyboard is not held up, since its focus moves too. */
export function SteadyButton({ onClick, ...props }) {
  const button = useRef();
  const last = useRef({ at: performance.now() });
  const [isSettled, setIsSettled] = useState(false);

  function look() {
    const [before, now] = [last.current, placeOf(button.current)];
    // Scrolling alone is the person's own doing.
    const hasMoved = now.onScreen !== before.onScreen && now.inPage !== before.inPage;
    last.current = { ...now, at: hasMoved ? performance.now() : before.at };
    const isStill = performance.now() - last.current.at >= SETTLING_MS;
    setIsSettled(isStill);
    return isStill;
  }

  useLayoutEffect(() => {
    look();
    const timer = setInterval(look, LOOK_MS);
    return () => clearInterval(timer);
  }, []);
  const click = (event) => (event.detail === 0 || look() ? onClick?.(event) : refuse(event));
  return html`<button ...${props} ref=${button} aria-disabled=${!isSettled} onClick=${click} />`;
}

function placeOf(element) {
  const { x, y } = element.getBoundingClientRect();
  let [scrolled, height] = [0, 0];
  for (let box = element.parentElement; box; box = box.parentElement) {
    scrolled += box.scrollTop;
    height += box.scrollHeight;
  }
  return { onScreen: [x, y].map(Math.round).join(), inPage: [x, y + scrolled, height].map(Math.round).join() };
}
