import { type Components, toJsxRuntime } from "hast-util-to-jsx-runtime";
import { memo } from "react";
import { Fragment, jsx, jsxs } from "react/jsx-runtime";
import type { Got } from "~/api/client";
import { annotate } from "~/evidence/annotate";
import { t } from "~/text";

export const components = {
  a: ({ href, children }) => (
    <a href={href} title={href} className="link" target="_blank" rel="noreferrer">
      {children}
    </a>
  ),
  // Fetching a picture would tell its host whatever the text's author put in its address.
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
} satisfies Partial<Components>;

type Props = { text: string; citable?: string; evidence?: Got<"Evidence"> };

/** `citable` lists numbers, joined by commas so that an unchanged answer isn't parsed again. */
export const Markdown = memo(({ text, citable = "", evidence }: Props) => {
  const numbers = new Set(citable.split(",").filter(Boolean).map(Number));
  const tree = annotate({ text, citable: numbers, evidence }, t);
  return (
    <div className="prose [&_p]:whitespace-pre-line">
      {toJsxRuntime(tree, { Fragment, jsx, jsxs, components })}
    </div>
  );
});
