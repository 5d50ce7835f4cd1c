import ReactMarkdown from "react-markdown";
import type { Processor } from "unified";
import { components } from "~/runs/Markdown";
import { marked, wrapSpans } from "~/runs/spans";
import type { Stretch } from "./blocks";
import type { Mark } from "./Excerpt";

/** A line such as `[^2]: gross` would otherwise be taken for a link's definition, and not be shown. */
function keepDefinitions(this: Processor) {
  Object.assign(this.data(), { micromarkExtensions: [{ disable: { null: ["definition"] } }] });
}

/** Shows text from a Markdown file, with its emphasis, lists, links and code. */
export function asMarkdown({ text, start }: Stretch, marks: Mark[]) {
  const spans = marks.map(([from, to]) => ({ start: from - start, end: to - start, wrap: marked() }));
  return (
    <div className="prose text-sm leading-6">
      <ReactMarkdown
        components={components}
        remarkPlugins={[keepDefinitions, [wrapSpans, { source: text, spans }]]}
      >
        {text}
      </ReactMarkdown>
    </div>
  );
}
