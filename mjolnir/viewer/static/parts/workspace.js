// Choosing a workspace, which is a question only when there are several.
import { get, post } from "../lib/api.js";
import { useLoad } from "../lib/hooks.js";
import { html } from "../lib/ui.js";
import { Select } from "./fields.js";
import { offered } from "./placement.js";

const list = async () => (await get("/workspaces")).workspaces;

export const useWorkspaces = () => useLoad(list, []).value;

export function Workspace({ workspaces, value, onChange }) {
  if (!(workspaces?.length > 1)) return null;
  const options = workspaces.map(({ id, name }) => [id, name]);
  return html`<${Select} label="Workspace" options=${options} value=${offered(workspaces, value)} onChange=${onChange} />`;
}

/** The one that `Workspace` shows. The first session of all makes one. */
export async function workspaceId(workspaces, wanted) {
  const known = offered(workspaces ?? (await list()), wanted);
  return known ?? (await post("/workspaces", { name: "default" })).workspace.id;
}
