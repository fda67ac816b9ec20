// Turning this device's notifications on and off.
import { useAction, useLoad } from "../lib/hooks.js";
import { html } from "../lib/ui.js";
import { Loaded, Problem } from "../parts/notices.js";
import { toast } from "../parts/toast.js";
import { isSubscribed, sendTest, subscribe, unsubscribe } from "./subscription.js";

export function AlertsPage() {
  const subscribed = useLoad(isSubscribed, []);
  const action = useAction();
  const button = (label, work, look = "") =>
    html`<button class=${look} aria-busy=${action.isBusy} onClick=${() => action.run(work)}>${label}</button>`;
  const turnOn = () => subscribe().then(subscribed.reload);
  const turnOff = () => unsubscribe().then(subscribed.reload);
  const test = () => sendTest().then(() => toast("The push service has taken a test message."));
  const choices = (isOn) =>
    html`<p role="status">Notifications are ${isOn ? "on" : "off"} on this device.</p>
      <p>
        ${isOn
          ? html`${button("Send a test", test)} ${button("Turn off", turnOff)}`
          : button("Turn on", turnOn, "primary")}
      </p>`;
  return html`<div class="page narrow stack">
    <h1>Alerts</h1>
    <section class="card stack">
      <p class="muted">Hear when a session needs you, fails or finishes, even while this page is closed.</p>
      <${Loaded} from=${subscribed}>${choices}<//>
      <${Problem} error=${action.error} />
    </section>
  </div>`;
}
