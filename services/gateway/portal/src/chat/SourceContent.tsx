import { lazy, Suspense } from "react";
import { ApiError, type Got } from "~/api/client";
import { pagePictureUrl } from "~/api/files";
import { unitsOf } from "~/evidence/spans";
import type { Cited } from "~/evidence/targets";
import { blocksOf, lendHeader } from "~/passages/blocks";
import { blocksIn, Excerpt, type Mark } from "~/passages/Excerpt";
import { asMarkdown } from "~/passages/MarkdownText";
import { PagePicture } from "~/passages/PagePicture";
import { t } from "~/text";
import { Badge, Value } from "~/ui/controls";
import { Pending } from "~/ui/Page";
import { Problem } from "~/ui/Problem";
import { useLocation, useSource } from "./useSource";

const Calculation = lazy(() => import("~/data/Calculation"));

const MARKDOWN = /\.(md|markdown|mdx)$/i;

/** Scrolls to the marked words in an element, or else to the element. */
function reveal(element: HTMLElement | null) {
  (element?.querySelector("mark") ?? element)?.scrollIntoView({ block: "center" });
}

function markIn({ text }: Got<"Source">, { place, quote_start = 0, quote_end = 0 }: Cited): Mark {
  const at = unitsOf(text);
  return place ? [at(place.source_start), at(place.source_end)] : [at(quote_start), at(quote_end)];
}

/** A source, with the cited words or cell marked. */
export function SourceContent({ cited }: { cited: Cited }) {
  const { data: source, error } = useSource(cited);
  if (!cited.source_hash) return null;
  if (error instanceof ApiError && error.code === 404) return <p className="text-dim">{t("source.gone")}</p>;
  if (!source) return <Pending error={error} />;

  const mark = markIn(source, cited);
  const hasMarkedWords = cited.place !== undefined && mark[1] > mark[0];
  switch (source.kind) {
    case "passage":
      return <Passage source={source} mark={mark} />;
    case "tool":
      return hasMarkedWords ? <RawText text={source.text} mark={mark} /> : <Value value={source.text} />;
    case "query":
    case "metric":
      return (
        <Suspense fallback={<Pending />}>
          {source.kind === "query" && hasMarkedWords && cited.place?.row === null && (
            <RawText text={source.text} mark={mark} />
          )}
          <Calculation
            text={source.kind === "metric" ? source.text : undefined}
            of={source}
            cell={cited.place}
          />
        </Suspense>
      );
    default:
      return <Attachment source={source} mark={mark} />;
  }
}

/** JSON isn't indented here, since that would move the marked words. */
function RawText({ text, mark: [start, end] }: { text: string; mark: Mark }) {
  return (
    <pre ref={reveal} className="code shrink-0" tabIndex={0}>
      {text.slice(0, start)}
      <mark>{text.slice(start, end)}</mark>
      {text.slice(end)}
    </pre>
  );
}

type Props = { source: Got<"Source">; mark: Mark };

/** An attachment is in no collection, so it has no page to show and no later version. */
function Attachment({ source, mark }: Props) {
  const showText = MARKDOWN.test(source.document) ? asMarkdown : undefined;
  return (
    <div ref={reveal}>
      <Excerpt blocks={blocksIn(source)} marks={[mark]} showText={showText} />
    </div>
  );
}

function Passage({ source, mark }: Props) {
  const { data: location, error, isPending } = useLocation(source);
  if (isPending) return <Pending />;
  const { collection, document: path, page } = source;
  const context = location?.has_page_picture ? undefined : location;
  const blocks = blocksIn(source);
  const table = blocks.find(({ kind }) => kind === "table");
  const isStructured = source.headings.length > 0 || table !== undefined;
  const before = blocksOf(context?.before ?? "", isStructured);
  const after = blocksOf(context?.after ?? "", isStructured);
  lendHeader(table, before.at(-1));
  lendHeader(blocks.at(-1), after[0]);
  const showText = MARKDOWN.test(path) ? asMarkdown : undefined;
  return (
    <>
      <Problem error={error} />
      {location && !location.is_current && (
        <p className="text-dim">
          <Badge tone="warn">{t("source.earlier")}</Badge> {t("source.earlier_about")}
        </p>
      )}
      {location?.has_page_picture && (
        <PagePicture
          url={pagePictureUrl(collection, path, page ?? 1)}
          label={page ? t("source.page", { number: page }) : source.title}
          boxes={location.boxes}
        />
      )}
      <div className="text-dim">
        <Excerpt blocks={before} showText={showText} />
        <div
          ref={location?.has_page_picture ? undefined : reveal}
          className="-mx-3 my-3 rounded-r-lg border-l-2 border-accent bg-accent/5 px-3 py-2 text-ink"
        >
          <Excerpt blocks={blocks} marks={[mark]} showText={showText} />
        </div>
        <Excerpt blocks={after} showText={showText} />
      </div>
    </>
  );
}
