import type { Got } from "~/api/client";
import { t } from "~/text";
import { number } from "~/text/format";
import { Progress } from "~/ui/controls";

/** Shows how far a pending document has come, the page of a long file, and what it waits for. */
export function IngestionProgress({ document }: { document: Got<"Document"> }) {
  const { progress, pages_read, page_count, waiting_for, waiting_cause } = document;
  return (
    <div>
      <Progress label={t("status.pending")} share={progress} />
      {page_count != null && (
        <p className="text-xs whitespace-nowrap text-dim tabular-nums">
          {t("knowledge.page_of", { page: number(pages_read ?? 0), count: number(page_count) })}
        </p>
      )}
      {waiting_for && <p className="text-xs text-dim">{t(`knowledge.waiting_for.${waiting_for}`)}</p>}
      {waiting_cause && <p className="max-w-80 text-xs break-words text-dim">{waiting_cause}</p>}
    </div>
  );
}
