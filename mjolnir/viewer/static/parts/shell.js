// What surrounds every page: navigation, the state of the connection, and keyboard shortcuts.
import { recall, remember } from "../lib/local-storage.js";
import { go, link, route } from "../lib/router.js";
import { useStore } from "../lib/store.js";
import { Component, html, useEffect, useRef, useState } from "../lib/ui.js";
import { needsPerson } from "../fleet/members.js";
import { Switcher } from "../fleet/switcher.js";
import { Icon } from "./icon.js";
import { Empty } from "./notices.js";
import { Toast } from "./toast.js";

const NEXT_THEME = { system: "light", light: "dark", dark: "system" };

document.documentElement.dataset.theme = recall("theme", "system");

/**
 * `pages` maps the first part of an address to `{View, title, icon, key}`. Those with an `icon`
 * are in the navigation. `controls` go at its foot, and `source` names what serves the page.
 */
export function Shell({ pages, fleet, controls, source = "daemon" }) {
  const place = useStore(route);
  const page = Object.hasOwn(pages, place.page) ? pages[place.page] : pages[""];
  const needy = useStore(fleet, (now) => now.members?.filter(needsPerson).length ?? 0);
  const isOffline = useStore(fleet, (now) => now.isOffline);
  const main = useRef();

  useEffect(() => {
    document.title = `${needy ? `(${needy}) ` : ""}${page.title} · Mjolnir`;
  }, [needy, page]);
  useEffect(() => {
    main.current.scrollTo(0, 0);
    if (!main.current.contains(document.activeElement)) main.current.focus();
  }, [page, place.id]);
  useShortcuts(pages);

  const entries = Object.entries(pages).filter(([, each]) => each.icon);
  return html`<div class="shell" data-page=${place.page}>
    <button class="skip" onClick=${() => main.current.focus()}>Skip to content</button>
    <header class="sidebar">
      <a class="brand" href="#/"><img src="/ui/latest/icon.svg" alt="" />Mjolnir</a>
      <nav aria-label="Main">
        ${entries.map(
          ([name, each]) =>
            html`<a href=${link([name])} aria-current=${each === page && "page"} aria-keyshortcuts=${each.key}>
              <${Icon} name=${each.icon} />
              <span>${each.title}</span>
              ${name === "" && needy > 0 && html`<b class="count">${needy}</b>`}
            </a>`,
        )}
      </nav>
      <div class="aside"><${Switcher} fleet=${fleet} /></div>
      <div class="controls"><${Theme} />${controls}</div>
    </header>
    <main ref=${main} tabindex="-1">
      <div role="status" class=${isOffline ? "offline" : ""}>
        ${isOffline && `The ${source} is out of reach. Reconnecting…`}
      </div>
      <${Boundary} key=${`${place.page}/${place.id}`}><${page.View} place=${place} fleet=${fleet} /><//>
    </main>
    <${Toast} />
  </div>`;
}

function useShortcuts(pages) {
  useEffect(() => {
    function pressed(event) {
      const isTyping = event.target.closest("input, textarea, select, dialog");
      if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
      const name = Object.keys(pages).find((each) => pages[each].key === event.key);
      if (name !== undefined) {
        event.preventDefault();
        go(link([name]));
      } else if (event.key === "j" || event.key === "k") {
        const rows = [...document.querySelectorAll("main [data-row]")];
        rows[rows.indexOf(document.activeElement) + (event.key === "j" ? 1 : -1)]?.focus();
      }
    }
    addEventListener("keydown", pressed);
    return () => removeEventListener("keydown", pressed);
  }, [pages]);
}

function Theme() {
  const [theme, setTheme] = useState(document.documentElement.dataset.theme);
  function change() {
    const next = NEXT_THEME[theme] ?? "system";
    document.documentElement.dataset.theme = next;
    remember("theme", next);
    setTheme(next);
    dispatchEvent(new Event("themechange"));
  }
  return html`<button class="quiet" onClick=${change}>
    <${Icon} name="theme" /><span class="label">Theme: ${theme}</span>
  </button>`;
}

/** A page that cannot be drawn leaves the rest of the viewer working. */
class Boundary extends Component {
  componentDidCatch(error) {
    console.error(error);
    this.setState({ error });
  }

  render({ children }, { error }) {
    if (!error) return children;
    return html`<${Empty} icon="warning" title="This page could not be shown">
      <p>${error.message}</p>
      <button onClick=${() => location.reload()}>Reload</button>
    <//>`;
  }
}
