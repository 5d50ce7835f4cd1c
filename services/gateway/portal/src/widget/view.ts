/** The widget's elements. */
import { micromark } from "micromark";
import { gfm, gfmHtml } from "micromark-extension-gfm";
import { type Block, blocksOf, gridOf, type Stretch, unescaped } from "~/passages/blocks";
import type { Turn } from "./chat";
import { words } from "./words";

type Tag = keyof HTMLElementTagNameMap;

export function element<Name extends Tag>(
  name: Name,
  properties: object,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Name] {
  const made = document.createElement(name);
  Object.assign(made, properties);
  made.append(...children);
  return made;
}

/** micromark escapes HTML and drops unsafe links. A template loads nothing, and a picture's address could leak data. */
function markdown(text: string): DocumentFragment {
  const { content } = element("template", {
    innerHTML: micromark(text, { extensions: [gfm()], htmlExtensions: [gfmHtml()] }),
  });
  for (const picture of content.querySelectorAll("img")) picture.replaceWith(picture.alt);
  for (const link of content.querySelectorAll("a"))
    Object.assign(link, { target: "_blank", rel: "noreferrer" });
  return content;
}

function blockView(block: Block): HTMLElement {
  if (block.kind !== "table") return element("p", {}, block.text);
  const row = (cells: Stretch[], isHeader: boolean) =>
    element(
      "tr",
      {},
      ...cells.map(({ text }) => element(isHeader && text ? "th" : "td", {}, unescaped(text))),
    );
  const rows = gridOf(block).map((cells, index) => row(cells, index === 0));
  return element("table", { tabIndex: 0 }, ...rows);
}

export function turnView({ question, answer, remark, citations, isOver }: Turn): HTMLElement {
  const sources = citations.map(({ number, title, quote, passage }) =>
    element(
      "details",
      {},
      element("summary", {}, `[${number}] ${title}`),
      element("blockquote", {}, ...(passage ? blocksOf(passage, true).map(blockView) : [quote])),
    ),
  );
  return element(
    "article",
    { ariaBusy: String(!isOver) },
    element("p", { className: "question" }, question),
    element("div", { className: "answer" }, markdown(answer)),
    element("p", { className: "remark" }, remark || (isOver || answer ? "" : words.working)),
    ...(sources.length
      ? [element("div", { className: "sources", role: "group", ariaLabel: words.sources }, ...sources)]
      : []),
  );
}
