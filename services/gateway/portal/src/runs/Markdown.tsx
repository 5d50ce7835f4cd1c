import type { Link, Text } from "mdast";
import { createContext, memo, use } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import gfm from "remark-gfm";
import type { Got } from "~/api/client";
import { t } from "~/text";
import { CITATION, linkMarkers } from "./markers";
import { marked, type Span, unitsOf, wrapSpans } from "./spans";

const SUPPORT = "#support-";

export const OnCite = createContext<(number: number) => void>(() => {});
export const OnSupport = createContext<(index: number) => void>(() => {});

export const components: Components = {
  a: function Anchor({ href, children }) {
    const onCite = use(OnCite);
    const onSupport = use(OnSupport);
    if (href?.startsWith(SUPPORT)) {
      const open = () => onSupport(Number(href.slice(SUPPORT.length)));
      return (
        // biome-ignore lint/a11y/useSemanticElements: a button can't wrap, and would part a quotation from its marks
        <span
          role="button"
          tabIndex={0}
          title={t("evidence.trace")}
          className="cursor-pointer underline decoration-accent decoration-dotted underline-offset-4 hover:text-accent"
          onClick={open}
          onKeyDown={(event) => {
            if (event.key !== "Enter" && event.key !== " ") return;
            event.preventDefault();
            open();
          }}
        >
          {children}
        </span>
      );
    }
    if (!href?.startsWith(CITATION)) {
      return (
        <a href={href} title={href} className="link" target="_blank" rel="noreferrer">
          {children}
        </a>
      );
    }
    const number = Number(href.slice(CITATION.length));
    return (
      <button
        type="button"
        aria-label={t("source.numbered", { number })}
        className="ml-1 min-w-5 rounded-md bg-accent/10 px-1 align-[1px] text-xs leading-5 font-medium text-accent hover:bg-accent hover:text-on-accent"
        onClick={() => onCite(number)}
      >
        {number}
      </button>
    );
  },
  // Fetching a picture would tell its host whatever the model put in its address.
  img: ({ alt }) => <span className="text-dim">{alt}</span>,
  pre: ({ children }) => (
    <pre className="code" tabIndex={0}>
      {children}
    </pre>
  ),
  table: ({ children }) => (
    <table className="block overflow-x-auto" tabIndex={0}>
      {children}
    </table>
  ),
};

function spansOf(text: string, evidence?: Got<"Evidence">): Span[] {
  if (!evidence || evidence.verdict === "withheld") return [];
  const spans: Span[] = [
    ...evidence.findings.map((each) => ({ ...each, wrap: marked({ title: each.message }) })),
    ...evidence.supports.map((each, index) => ({
      ...each,
      wrap: (text: Text): Link => ({ type: "link", url: SUPPORT + index, children: [text] }),
    })),
  ];
  const at = unitsOf(text);
  return spans.map(({ start, end, wrap }) => ({ start: at(start), end: at(end), wrap }));
}

type Props = { text: string; citable?: string; evidence?: Got<"Evidence"> };

/** `citable` lists numbers, joined by commas so that an unchanged answer isn't parsed again. */
export const Markdown = memo(({ text, citable = "", evidence }: Props) => (
  <div className="prose [&_p]:whitespace-pre-line">
    <ReactMarkdown
      components={components}
      remarkPlugins={[
        [gfm, { singleTilde: false }],
        [wrapSpans, { source: text, spans: spansOf(text, evidence) }],
        [linkMarkers, new Set(citable.split(",").filter(Boolean).map(Number))],
      ]}
    >
      {text}
    </ReactMarkdown>
  </div>
));
