// A project's commands: trusting them, a setup that failed, and those that run beside the agent.
import { get, post, sessionPath } from "../lib/api.js";
import { printed, sentence, visible } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { html, useEffect, useState } from "../lib/ui.js";
import { Dialog } from "../parts/dialog.js";
import { Loaded, Notice } from "../parts/notices.js";
import { toastFailure } from "../parts/toast.js";

const OUTPUT_EVERY_MS = 2000;

const setUp = (view) => post(sessionPath(view.id, "/setup"), {});

export function ProjectCommands({ view }) {
  const [isAsking, setIsAsking] = useState(false);
  const applies = view.lifecycle === "live" && !view.parent_session_id;
  const known = useLoad(() => applies && get(sessionPath(view.id, "/project-commands")), [applies]);
  const review = html`<button onClick=${() => setIsAsking(true)}>Review…</button>`;
  const close = () => (setIsAsking(false), known.reload());
  const { commands, awaits_trust: awaitsTrust, errors } = (applies && known.value) || {};
  return html`${applies && view.setup_error && html`<${SetupFailure} view=${view} review=${review} />`}
    ${errors?.map((error) => html`<${Notice} tone="waiting" action=${review}>${visible(error)}<//>`)}
    ${awaitsTrust && html`<${Notice} tone="waiting" action=${review}>The project's commands do not run until you trust them.<//>`}
    ${commands && html`<${RunButtons} view=${view} names=${Object.keys(commands.run)} />`}
    ${isAsking && html`<${Trust} view=${view} onClose=${close} />`}`;
}

function SetupFailure({ view, review }) {
  const [reason, ...lines] = view.setup_error.split("\n");
  const retry = html`<button onClick=${() => setUp(view).catch(toastFailure)}>Retry</button>`;
  return html`<${Notice} tone="error" action=${html`<div class="buttons">${review}${retry}</div>`}>
    Setup failed. ${visible(reason)} ${lines.length > 0 && html`<pre class="script" tabindex="0">${printed(lines.join("\n"))}</pre>`}
  <//>`;
}

function RunButtons({ view, names }) {
  const [shown, setShown] = useState(null);
  const running = view.running_commands ?? [];
  const act = (verb, name) => post(sessionPath(view.id, verb), { name }).catch(toastFailure);
  const [started, setStarted] = useState([]);
  const start = (name) => act("/run", name).then(() => setStarted([...started, name]));
  const all = [...new Set([...names, ...running])];
  if (!all.length) return null;
  return html`<div class="buttons run-commands" role="group" aria-label="The project's commands">
    ${all.map(
      (name) =>
        html`${running.includes(name)
            ? html`<button onClick=${() => act("/run/stop", name)}><i class="dot working" />Stop ${name}</button>`
            : html`<button onClick=${() => start(name)}>Run ${name}</button>`}
          ${[...running, ...started].includes(name) && html`<button class="link" onClick=${() => setShown(name)}>Output of ${name}</button>`}`,
    )}
    ${shown && html`<${Output} view=${view} name=${shown} onClose=${() => setShown(null)} />`}
  </div>`;
}

function Output({ view, name, onClose }) {
  const found = useLoad(() => get(sessionPath(view.id, "/run/output"), { name }), []);
  useEffect(() => {
    const timer = setInterval(found.reload, OUTPUT_EVERY_MS);
    return () => clearInterval(timer);
  }, []);
  return html`<${Dialog} title=${`Output of ${name}`} confirm="Done" onConfirm=${() => true} onClose=${onClose}>
    <${Loaded} from=${found}>${({ output }) => html`<div class="run-output" tabindex="0"><pre class="script">${printed(output) || "Nothing yet."}</pre></div>`}<//>
  <//>`;
}

/** It shows the commands whole. A session that is between turns is then set up. */
function Trust({ view, onClose }) {
  const project = { session_id: view.id };
  const asked = useLoad(() => get("/trust", project), []);
  const scripts = asked.value ? scriptsOf(asked.value) : [];
  async function trust() {
    await post("/trust", { ...project, digest: asked.value.digest });
    const { commands } = await get(sessionPath(view.id, "/project-commands"));
    if (commands.setup && view.is_idle && view.directory !== view.project_directory) await setUp(view);
  }
  return html`<${Dialog} title="Trust these commands?" confirm="Trust" isDangerous isWaiting=${!scripts.length} onConfirm=${trust} onClose=${onClose}>
    <${Loaded} from=${asked}>
      ${({ source, errors, ignored }) =>
        html`<p>Sessions of <code>${visible(source)}</code> will run them as its agents can. You are asked again if they change.</p>
          ${errors.map((error) => html`<${Notice} tone="error">${visible(error)}<//>`)}
          ${scripts.map(([name, text]) => html`<div><strong>${visible(name)}</strong><pre class="script whole">${visible(text)}</pre></div>`)}
          ${ignored && html`<small>${sentence(ignored)}</small>`}`}
    <//>
  <//>`;
}

/** The dialog that runs the setup command again, for the session's menu. */
export function RunSetup({ view, onClose }) {
  return html`<${Dialog} title="Run the setup command?" confirm="Run" onConfirm=${() => setUp(view)} onClose=${onClose}>
    <p>It runs in the session's checkout now, and new prompts wait for it.</p>
  <//>`;
}

function scriptsOf({ commands, container: { image, build, post_create: postCreate } }) {
  const options = build && [`built from ${build.context}`, ...Object.entries(build.arguments).map((pair) => pair.join("=")), build.stage];
  return [
    ["setup", commands.setup],
    ["check", commands.check],
    ...Object.entries(commands.run).map(([name, script]) => [`run ${name}`, script]),
    ["In a container, the image", image],
    [build && `In a container, ${build.dockerfile} (${options.filter(Boolean).join(", ")})`, build && (build.text || "(empty)")],
    ["In a container, before setup", postCreate],
  ].filter(([, text]) => text);
}
