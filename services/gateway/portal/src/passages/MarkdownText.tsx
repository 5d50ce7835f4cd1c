import type { Root } from "hast";
import ReactMarkdown from "react-markdown";
import type { Processor } from "unified";
import { type Span, tag, wrapSpans } from "~/evidence/spans";
import { components } from "~/runs/Markdown";
import type { Stretch } from "./blocks";
import type { Mark } from "./Excerpt";

/** A line such as `[^2]: gross` would otherwise be taken for a link's definition, and not be shown. */
function keepDefinitions(this: Processor) {
  Object.assign(this.data(), { micromarkExtensions: [{ disable: { null: ["definition"] } }] });
}

/** Shows text from a Markdown file, with its emphasis, lists, links and code. */
export function asMarkdown({ text, start }: Stretch, marks: Mark[]) {
  const spans = marks.map(
    ([from, to]): Span => ({
      start: from - start,
      end: to - start,
      wrap: (children) => tag("mark", {}, children),
    }),
  );
  const markSpans = () => (root: Root) => wrapSpans(root, { source: text, spans });
  return (
    <div className="prose text-sm leading-6">
      <ReactMarkdown components={components} remarkPlugins={[keepDefinitions]} rehypePlugins={[markSpans]}>
        {text}
      </ReactMarkdown>
    </div>
  );
}
