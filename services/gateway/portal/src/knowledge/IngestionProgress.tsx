import type { Got } from "~/api/client";
import { t } from "~/text";
import { number } from "~/text/format";
import { Progress } from "~/ui/controls";

/** Shows how far a pending document has come, and the page while a long file is being read. */
export function IngestionProgress({ document }: { document: Got<"Document"> }) {
  const { progress, pages_read, page_count } = document;
  return (
    <div>
      <Progress label={t("status.pending")} share={progress} />
      {page_count != null && (
        <p className="text-xs whitespace-nowrap text-dim tabular-nums">
          {t("knowledge.page_of", { page: number(pages_read ?? 0), count: number(page_count) })}
        </p>
      )}
    </div>
  );
}
