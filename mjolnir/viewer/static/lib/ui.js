// The view library, as the rest of the viewer uses it.
import htm from "../vendor/htm.js";
import { Component, h } from "../vendor/preact.js";

export { useEffect, useId, useLayoutEffect, useMemo, useRef, useState } from "../vendor/hooks.js";
export { Component, render } from "../vendor/preact.js";

export const html = htm.bind(h);

/** A component that is drawn again only when one of its props is another object. */
export function memo(View) {
  return class extends Component {
    shouldComponentUpdate(next) {
      return Object.keys(next).some((name) => next[name] !== this.props[name]);
    }

    render(props) {
      return h(View, props);
    }
  };
}
