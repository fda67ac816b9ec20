// A session's terminal, with the keys that a phone's keyboard lacks.
import { sentence } from "../lib/format.js";
import { useLoad } from "../lib/hooks.js";
import { useStore } from "../lib/store.js";
import { html, useLayoutEffect, useRef, useState } from "../lib/ui.js";
import { Empty, Loaded, Notice, Problem } from "../parts/notices.js";
import { Connection } from "./connection.js";

const ARROWS = [
  ["←", "Left", "D"],
  ["↓", "Down", "B"],
  ["↑", "Up", "A"],
  ["→", "Right", "C"],
];

export function TerminalPage({ view }) {
  const library = useLoad(() => import("./screen.js"), []);
  if (view.lifecycle !== "live") {
    return html`<${Empty} icon="warning" title="No terminal"><p>This session is ${view.lifecycle}, so nothing runs in it.</p><//>`;
  }
  return html`<${Loaded} from=${library}>${({ openScreen }) => html`<${Terminal} id=${view.id} openScreen=${openScreen} />`}<//>`;
}

function Terminal({ id, openScreen }) {
  const element = useRef();
  const [connection, setConnection] = useState();
  useLayoutEffect(() => {
    const leaving = new AbortController();
    const screen = openScreen(element.current, leaving.signal);
    const made = new Connection(id, screen, leaving.signal);
    setConnection(made);
    made.attach();
    screen.focus();
    return () => leaving.abort();
  }, []);
  return html`<div class="terminal-page">
    <div class="screen"><div ref=${element} /></div>
    ${connection && html`<${Standing} connection=${connection} /><${Keys} connection=${connection} />`}
  </div>`;
}

function Standing({ connection }) {
  const { error, is_temporary: isTemporary, exit_status: status } = useStore(connection);
  function attach() {
    connection.attach();
    connection.screen.focus();
  }
  const again = (words) => html`<button onClick=${attach}>${words}</button>`;
  if (status !== undefined) return html`<${Notice} action=${again("New shell")}>The shell ended with status ${status}.<//>`;
  if (isTemporary) return html`<${Notice} tone="waiting">${sentence(error)}<//>`;
  return html`<${Problem} error=${error} action=${again("Try again")} />`;
}

/** Passes on all that is typed. Ctrl applies to the next key. */
function Keys({ connection }) {
  const { screen } = connection;
  const [isControl, setIsControl] = useState(false);
  useLayoutEffect(() => {
    function typed(text) {
      const isLetter = /^[@-_a-z]$/.test(text);
      connection.type(isControl && isLetter ? Uint8Array.of(text.charCodeAt(0) & 31) : new TextEncoder().encode(text));
      setIsControl(false);
    }
    const typedBytes = (text) => connection.type(Uint8Array.from(text, (each) => each.charCodeAt(0)));
    const listeners = [screen.onData(typed), screen.onBinary(typedBytes)];
    return () => listeners.forEach((each) => each.dispose());
  }, [isControl]);
  const arrow = (letter) => screen.input(`\x1b${screen.modes.applicationCursorKeysMode ? "O" : "["}${letter}`);
  // Taking the focus would put the phone's keyboard away.
  return html`<div class="keys" role="group" aria-label="Keys" onMouseDown=${(event) => event.preventDefault()}>
    <button onClick=${() => screen.input("\x1b")}>Esc</button>
    <button onClick=${() => screen.input("\t")}>Tab</button>
    <button aria-pressed=${isControl} onClick=${() => setIsControl(!isControl)}>Ctrl</button>
    <button aria-label="Interrupt" onClick=${() => screen.input("\x03")}>^C</button>
    ${ARROWS.map(([sign, name, letter]) => html`<button aria-label=${name} onClick=${() => arrow(letter)}>${sign}</button>`)}
  </div>`;
}
