// The history page, fetched when it is first opened, since its charts are an eighth of the viewer.
import { useLoad } from "../lib/hooks.js";
import { html } from "../lib/ui.js";
import { Loaded } from "../parts/notices.js";

export function HistoryPage(props) {
  const code = useLoad(() => import("./page.js"), []);
  return html`<${Loaded} from=${code}>${(page) => html`<${page.HistoryPage} ...${props} />`}<//>`;
}
