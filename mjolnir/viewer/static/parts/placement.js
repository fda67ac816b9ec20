// Choosing which agent runs a session, and where.
import { get } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { html } from "../lib/ui.js";
import { Select } from "./fields.js";

export const useOptions = () => useLoad(() => get("/options"), []);

/** What a session on the target would find at a path as a person types one, such as `~/project`. */
export const lookAt = (path, target_id) => get("/options/directory", { path: path.trim(), target_id });

/** `wanted` if it is still on offer, or else the first that is. */
export const offered = (choices, wanted) =>
  (choices.find((each) => each.id === wanted) ?? choices[0])?.id;

/** `value` is `{profile_id, target_id}`. */
export function Placement({ options, value, onChange }) {
  const target = options.targets.find((each) => each.id === value.target_id);
  const named = (id, kind) => [id, id === kind ? id : `${id} · ${kind}`];
  return html`<div class="pair">
    <${Select}
      label="Agent"
      value=${value.profile_id}
      options=${options.profiles.map((each) => named(each.id, each.harness))}
      onChange=${(profile_id) => onChange({ ...value, profile_id })}
    />
    <${Select}
      label="Runs on"
      hint=${target?.unavailable_reason}
      value=${value.target_id}
      options=${options.targets.map((each) =>
        named(each.id, each.availability === "unavailable" ? "unavailable" : each.kind),
      )}
      onChange=${(target_id) => onChange({ ...value, target_id })}
    />
  </div>`;
}
