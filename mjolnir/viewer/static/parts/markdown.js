// Markdown is lexed into tokens, which become elements. No text is ever parsed as a page.
import { visible } from "../lib/format.js";
import { html, memo } from "../lib/ui.js";
import { Lexer } from "../vendor/marked.js";
import { CodeBlock, Verbatim } from "./code.js";

// Lexing takes more than linear time on some text.
const LONGEST = 32_000;
const SAFE_LINK = /^(https?:\/\/|mailto:)/i;
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', "#39": "'", nbsp: "\u00a0" };

const wrapped = (tag) => (token) => html`<${tag}>${nodes(token.tokens)}<//>`;

const RENDERERS = {
  blockquote: wrapped("blockquote"),
  br: () => html`<br />`,
  checkbox: (token) => (token.checked ? "☑ " : "☐ "),
  code: (token) => html`<${CodeBlock} text=${token.text} />`,
  codespan: (token) => html`<code>${token.text}</code>`,
  def: () => null,
  del: wrapped("del"),
  em: wrapped("em"),
  escape: (token) => token.text,
  heading: wrapped("h3"),
  hr: () => html`<hr />`,
  html: (token) => (token.block ? html`<p class="lines">${token.raw}</p>` : token.raw),
  link: (token) =>
    SAFE_LINK.test(token.href)
      ? html`<a href=${token.href} title=${token.href} target="_blank" rel="noopener noreferrer">
          ${nodes(token.tokens)}
        </a>`
      : token.raw,
  list: (token) =>
    html`<${token.ordered ? "ol" : "ul"} start=${token.start || undefined}>
      ${token.items.map(wrapped("li"))}
    <//>`,
  paragraph: wrapped("p"),
  space: () => null,
  strong: wrapped("strong"),
  table,
  text: (token) =>
    token.tokens
      ? nodes(token.tokens)
      : token.raw.replace(/&(amp|lt|gt|quot|#39|nbsp);/g, (_, name) => ENTITIES[name]),
};

// What has no renderer, such as an image, is shown as it was written.
const nodes = (tokens) => tokens.map((token) => (RENDERERS[token.type] ?? written)(token));
const written = (token) => token.raw;

function table({ header, rows }) {
  const row = (cells, tag) =>
    html`<tr>
      ${cells.map((cell) => html`<${tag} class=${cell.align}>${nodes(cell.tokens)}<//>`)}
    </tr>`;
  return html`<div class="wide" tabindex="0">
    <table>
      <thead>${row(header, "th")}</thead>
      <tbody>${rows.map((cells) => row(cells, "td"))}</tbody>
    </table>
  </div>`;
}

function formatted(text) {
  if (text.length > LONGEST) return null;
  try {
    return nodes(Lexer.lex(visible(text), { gfm: true, breaks: true }));
  } catch {
    return null; // Nested too deeply.
  }
}

export const Markdown = memo(
  ({ text, tail }) => html`<div class="prose">${formatted(text) ?? html`<${Verbatim} text=${text} tail=${tail} />`}</div>`,
);
