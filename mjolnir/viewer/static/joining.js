// The pages behind a hub's one-time links. Opening one does not use its code.
import { post } from "./lib/api.js";
import { useAction } from "./lib/hooks.js";
import { remember } from "./lib/local-storage.js";
import { html, render, useState } from "./lib/ui.js";
import { Text, submitting } from "./parts/fields.js";
import { Problem } from "./parts/notices.js";

const [, purpose, segment = ""] = location.pathname.split("/");
// Whoever wrote the link chose this text, and it may end up in a terminal.
const linked = /^[a-z0-9]{4}-?[a-z0-9]{4}$/i.test(segment) ? segment : "";

function Pair() {
  const [code, setCode] = useState(linked);
  const [label, setLabel] = useState("");
  const action = useAction();
  async function pair() {
    const { token } = await post("/push/pair", { code, label });
    if (!remember("hub-token", token)) throw new Error("This browser does not let the page keep its token.");
    location.replace("/#/alerts");
  }
  return html`<form class="card stack" onSubmit=${submitting(() => action.run(pair))}>
    <img src="/ui/latest/icon.svg" alt="" />
    <h1>Pair this device</h1>
    <p class="muted">
      On an iPhone, first add this page to the Home Screen, and type the code there. Only that copy can have
      notifications.
    </p>
    <${Text} label="Pairing code" required autocomplete="one-time-code" value=${code} onChange=${setCode} />
    <${Text} label="Name of this device" value=${label} onChange=${setLabel} />
    <${Problem} error=${action.error} />
    <button class="primary" aria-busy=${action.isBusy}>Pair</button>
  </form>`;
}

function Enrol() {
  return html`<div class="card stack">
    <img src="/ui/latest/icon.svg" alt="" />
    <h1>Enrol a machine</h1>
    ${linked
      ? html`<p class="muted">Run this on the machine. It works once, within ten minutes of being made.</p>
          <p><code>mj hub enroll ${location.origin}/enroll/${linked}</code></p>`
      : html`<${Problem} error="This link has no enrolment code." />`}
  </div>`;
}

render(html`<main class="door"><${purpose === "pair" ? Pair : Enrol} /></main>`, document.getElementById("app"));
