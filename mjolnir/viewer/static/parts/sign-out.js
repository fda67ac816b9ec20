// The button that signs this browser out.
import { html } from "../lib/ui.js";
import { Icon } from "./icon.js";

export const SignOut = ({ onClick }) =>
  html`<button class="quiet" onClick=${onClick}><${Icon} name="leave" /><span class="label">Sign out</span></button>`;
