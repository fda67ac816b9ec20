// Completing `/commands` and `@files` in the prompt box.
import { get, sessionPath } from "../lib/api.js";
import { visible } from "../lib/format.js";
import { useLoad, useSettled } from "../lib/hooks.js";
import { html, useId, useLayoutEffect, useState } from "../lib/ui.js";

const TYPING_MS = 100;
const WORD = /^(\/)([^\s/]*)$|(?:^|\s)(@)(\S{0,200})$/;
const CLEAR = { name: "clear", description: "Start a new conversation in the same checkout" };
const STEPS = { ArrowDown: 1, ArrowUp: -1 };

/** `box` refers to the textarea, which takes `props`. `pressed` says whether it has used a key. */
export function useCompletion(view, box, change) {
  const id = useId();
  const [before, setBefore] = useState("");
  const [choice, setChoice] = useState({});
  const [word = "", sign, typed] = WORD.exec(before)?.filter((part) => part !== undefined) ?? [];
  const offered = useOptions(view, sign, typed);
  const { index = 0, isDismissed } = choice.before === before ? choice : {};
  const options = isDismissed ? [] : offered;
  const look = () => setBefore(box.current.value.slice(0, box.current.selectionStart));
  useLayoutEffect(() => void document.getElementById(`${id}-${index}`)?.scrollIntoView({ block: "nearest" }), [index]);

  function take({ text }) {
    const rest = /^\S* ?/.exec(box.current.value.slice(before.length))[0];
    box.current.setRangeText(`${text} `, before.length - word.trim().length, before.length + rest.length, "end");
    change(box.current.value);
    look();
  }

  function pressed(event) {
    const { key } = event;
    const option = options[index];
    if (!option || event.isComposing || event.shiftKey || event.ctrlKey || event.metaKey || event.altKey) return false;
    if (key in STEPS) setChoice({ before, index: (index + STEPS[key] + options.length) % options.length });
    else if (key === "Escape") setChoice({ before, isDismissed: true });
    else if (key === "Tab" || (key === "Enter" && option.text !== word.trim())) take(option);
    else return false;
    event.preventDefault();
    return true;
  }

  // A press on the list must leave the focus, and so a phone's keyboard, where it is.
  const list =
    options.length > 0 &&
    html`<ul id=${id} class="completions" role="listbox" aria-label="Completions" tabindex="0" onMouseDown=${(event) => event.preventDefault()}>
      ${options.map(
        (option, each) =>
          html`<li id="${id}-${each}" role="option" aria-selected=${each === index} onClick=${() => take(option)}>
            <code>${visible(option.text)}</code> <small>${visible(option.about)}</small>
          </li>`,
      )}
    </ul>`;
  const active = list && { "aria-controls": id, "aria-activedescendant": `${id}-${index}` };
  const props = { "aria-autocomplete": "list", ...active, onKeyUp: look, onClick: look, onBlur: () => setBefore("") };
  return { list, props, pressed, look };
}

/** Each is `{text, about}`. What cannot be loaded is not offered, and the typing goes on. */
function useOptions({ id, lifecycle }, sign, typed) {
  const wanted = lifecycle === "live" && sign;
  const commands = useLoad(() => wanted === "/" && get(sessionPath(id, "/commands")), [wanted === "/"]);
  const search = useSettled(wanted === "@" ? typed : null, TYPING_MS);
  const path = sessionPath(id, `/files?path=.&search=${encodeURIComponent(search?.toWellFormed())}`);
  const files = useLoad(() => search !== null && get(path), [search]);
  if (wanted === "@" && search === typed && files.isCurrent) {
    return (files.value?.entries ?? []).map(({ name }) => ({ text: /\s/.test(name) ? `@"${name}"` : `@${name}` }));
  }
  if (wanted !== "/" || !commands.value) return [];
  const place = ({ name }) => name.toLowerCase().indexOf(typed.toLowerCase());
  return [...commands.value.commands.filter(({ name }) => name !== CLEAR.name), CLEAR]
    .filter((each) => place(each) >= 0)
    .sort((a, b) => place(a) - place(b) || (b.name === typed) - (a.name === typed))
    .map(({ name, description, input }) => ({ text: `/${name}`, about: [input?.hint, description].filter(Boolean).join(" · ") }));
}
