import { useQuery } from "@tanstack/react-query";
import { Download, X } from "lucide-react";
import { lazy, type ReactNode, Suspense, useEffect, useRef } from "react";
import { api, type Got, reply } from "~/api/client";
import { documentUrl, pagePictureUrl } from "~/api/files";
import { blocksOf, lendHeader } from "~/passages/blocks";
import { blocksIn, Excerpt, type Mark } from "~/passages/Excerpt";
import { asMarkdown } from "~/passages/MarkdownText";
import { PagePicture } from "~/passages/PagePicture";
import type { Cited } from "~/runs/Answer";
import { unitsOf } from "~/runs/spans";
import { t } from "~/text";
import { modified } from "~/text/format";
import { oncePerGesture, spendClick } from "~/ui/clicks";
import { Badge, IconButton, Value } from "~/ui/controls";
import { Dialog } from "~/ui/Dialog";
import { Pending } from "~/ui/Page";
import { Problem } from "~/ui/Problem";

const Calculation = lazy(() => import("~/data/Calculation"));

type Props = { cited?: Cited; onClose: () => void; children: ReactNode };

/** Beside its children, or on a phone over them. */
export function WithSource({ cited, onClose, children }: Props) {
  return (
    <div className="flex min-h-0 min-w-0 flex-1">
      <div className="relative flex min-w-0 flex-1 flex-col overflow-y-auto">{children}</div>
      {cited && (
        <SourcePanel key={`${cited.source_hash}/${cited.support?.start}`} cited={cited} onClose={onClose} />
      )}
    </div>
  );
}

type PanelProps = { cited: Cited; onClose: () => void };

/** For where there is no room beside the answer. */
export function SourceDialog({ cited, onClose }: PanelProps) {
  const { data: source, error } = useSource(cited);
  return (
    <Dialog wide title={source?.title ?? t("source.numbered", { number: cited.number })} onClose={onClose}>
      {source ? <Content source={source} cited={cited} /> : <Pending error={error} />}
    </Dialog>
  );
}

function useSource({ source_hash }: Cited) {
  return useQuery({
    queryKey: ["source", source_hash],
    queryFn: () => reply(api.GET("/api/v1/sources/{source_hash}", { params: { path: { source_hash } } })),
  });
}

/** Finds a cited passage in its document as that is now. */
function useLocation(source: Got<"Source"> | undefined) {
  const { collection = "", document: path, text, page, headings } = source ?? {};
  return useQuery({
    queryKey: ["location", collection, path, text, page, headings],
    queryFn: () =>
      reply(
        api.POST("/api/v1/collections/{collection}/passages:locate", {
          params: { path: { collection } },
          body: { path, text, page: page ?? 0, headings },
        }),
      ),
    enabled: source?.kind === "passage",
    gcTime: 0, // the document may have changed by the time that the source is opened again
  });
}

function SourcePanel({ cited, onClose }: PanelProps) {
  const panel = useRef<HTMLElement>(null);
  const { data: source, error } = useSource(cited);
  const location = useLocation(source).data;
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    spendClick(); // the answer gets narrower, which may bring another source under the pointer
    panel.current?.focus();
    return () => opener?.focus();
  }, []);
  const place = source && [
    source.collection,
    source.document,
    source.page && t("source.page", { number: source.page }),
    modified(source.modified_time),
  ];
  return (
    <aside
      ref={panel}
      tabIndex={-1}
      aria-label={t("source.numbered", { number: cited.number })}
      className="fixed inset-0 z-30 flex flex-col bg-page outline-none lg:static lg:w-[44%] lg:max-w-2xl lg:border-l"
      onKeyDown={(event) => event.key === "Escape" && onClose()}
    >
      <div className="flex h-13 shrink-0 items-center gap-1 border-b pr-2 pl-5">
        <div className="min-w-0 flex-1">
          <h2 className="truncate">{source?.title}</h2>
          <p className="truncate text-xs text-dim">{place?.filter(Boolean).join(" · ")}</p>
        </div>
        {source && location?.is_current && location.may_download && (
          <a
            href={documentUrl(source.collection, source.document)}
            download
            className="btn quiet"
            aria-label={t("action.download")}
            title={t("action.download")}
          >
            <Download />
          </a>
        )}
        <IconButton icon={X} label={t("action.close")} onClick={oncePerGesture(onClose)} />
      </div>
      <div className="flex flex-col gap-4 overflow-y-auto p-5" tabIndex={0}>
        {source ? <Content source={source} cited={cited} /> : <Pending error={error} />}
      </div>
    </aside>
  );
}

const reveal = (element: HTMLElement | null) => element?.scrollIntoView({ block: "center" });

function Content({ source, cited: { support, ...cited } }: { source: Got<"Source">; cited: Cited }) {
  if (source.kind === "tool") return <Value value={source.text} />;
  if (source.kind === "passage") {
    const [start, end] = support
      ? [support.source_start, support.source_end]
      : [cited.quote_start, cited.quote_end];
    return <Passage source={source} span={[start ?? 0, end ?? 0]} />;
  }
  return (
    <Suspense fallback={<Pending />}>
      <Calculation text={source.kind === "metric" ? source.text : undefined} of={source} cell={support} />
    </Suspense>
  );
}

const MARKDOWN = /\.(md|markdown|mdx)$/i;

function Passage({ source, span }: { source: Got<"Source">; span: Mark }) {
  const { data: location, error, isPending } = useLocation(source);
  if (isPending) return <Pending />;
  const { collection, document: path, page, text } = source;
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
          ref={before.length ? reveal : undefined}
          className="-mx-3 my-3 rounded-r-lg border-l-2 border-accent bg-accent/5 px-3 py-2 text-ink"
        >
          <Excerpt blocks={blocks} marks={[span.map(unitsOf(text)) as Mark]} showText={showText} />
        </div>
        <Excerpt blocks={after} showText={showText} />
      </div>
    </>
  );
}
