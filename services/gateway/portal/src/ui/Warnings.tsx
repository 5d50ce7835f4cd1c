import { TriangleAlert } from "lucide-react";
import { t } from "~/text";

/** Lists what went wrong without being fatal, such as a page of a file that couldn't be read. */
export function Warnings({ warnings }: { warnings: string[] }) {
  if (!warnings.length) return null;
  return (
    <section aria-label={t("knowledge.warnings")} className="flex max-w-3xl gap-2 rounded-lg bg-warn/10 p-3">
      <TriangleAlert className="mt-0.5 text-warn" />
      <ul className="max-h-48 min-w-0 flex-1 space-y-1.5 overflow-y-auto wrap-anywhere" tabIndex={0}>
        {warnings.map((warning, index) => (
          <li key={index}>{warning}</li>
        ))}
      </ul>
    </section>
  );
}
