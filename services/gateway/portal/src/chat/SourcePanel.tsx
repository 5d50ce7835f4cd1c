import { Download, X } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import type { Got } from "~/api/client";
import { documentUrl } from "~/api/files";
import type { Cited } from "~/evidence/targets";
import { t } from "~/text";
import { modified } from "~/text/format";
import { oncePerGesture, spendClick } from "~/ui/clicks";
import { IconButton } from "~/ui/controls";
import { Dialog } from "~/ui/Dialog";
import { Explanation } from "./Explanation";
import { SourceContent } from "./SourceContent";
import { useLocation, useSource } from "./useSource";

type Props = { cited?: Cited; onClose: () => void; children: ReactNode };

/** Beside its children, or on a phone over them. */
export function WithSource({ cited, onClose, children }: Props) {
  return (
    <div className="flex min-h-0 min-w-0 flex-1">
      <div className="relative flex min-w-0 flex-1 flex-col overflow-y-auto">{children}</div>
      {cited && <SourcePanel key={JSON.stringify(cited)} cited={cited} onClose={onClose} />}
    </div>
  );
}

type PanelProps = { cited: Cited; onClose: () => void };

function nameOf({ number }: Cited): string {
  return number ? t("source.numbered", { number }) : t("evidence.title");
}

function originOf(source: Got<"Source">): string {
  const parts = [
    ...(source.kind === "attachment" ? [t("source.attachment")] : [source.collection, source.document]),
    source.page && t("source.page", { number: source.page }),
    modified(source.modified_time),
  ];
  return parts.filter(Boolean).join(" · ");
}

/** For where there is no room beside the answer. */
export function SourceDialog({ cited: opened, onClose }: PanelProps) {
  const [cited, setCited] = useState(opened); // a calculation leads from one operand to another
  const source = useSource(cited).data;
  return (
    <Dialog wide title={source?.title ?? nameOf(cited)} onClose={onClose}>
      <Explanation cited={cited} onCite={setCited} />
      <SourceContent key={JSON.stringify(cited.place)} cited={cited} />
    </Dialog>
  );
}

function SourcePanel({ cited: opened, onClose }: PanelProps) {
  const panel = useRef<HTMLElement>(null);
  const [cited, setCited] = useState(opened); // a calculation leads from one operand to another
  const source = useSource(cited).data;
  const location = useLocation(source).data;
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    spendClick(); // the answer gets narrower, which may bring another source under the pointer
    panel.current?.focus();
    return () => opener?.focus();
  }, []);
  return (
    <aside
      ref={panel}
      tabIndex={-1}
      aria-label={nameOf(cited)}
      className="fixed inset-0 z-30 flex flex-col bg-page outline-none lg:static lg:w-[44%] lg:max-w-2xl lg:border-l"
      onKeyDown={(event) => event.key === "Escape" && onClose()}
    >
      <div className="flex h-13 shrink-0 items-center gap-1 border-b pr-2 pl-5">
        <div className="min-w-0 flex-1">
          <h2 className="truncate">{source?.title ?? nameOf(cited)}</h2>
          <p className="truncate text-xs text-dim">{source && originOf(source)}</p>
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
      <div className="shrink-0 border-b bg-side px-5 py-3 empty:hidden">
        <Explanation cited={cited} onCite={setCited} />
      </div>
      <div className="flex flex-col gap-4 overflow-y-auto p-5" tabIndex={0}>
        <SourceContent key={JSON.stringify(cited.place)} cited={cited} />
      </div>
    </aside>
  );
}
