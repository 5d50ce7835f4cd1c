import clsx from "clsx";
import { CircleAlert } from "lucide-react";
import { ApiError } from "~/api/client";
import { t } from "~/text";

// A file's name or an address keeps its letter case.
const STARTS_WITH_NAME = /^\S*[./]\w|\.\w+ can't be read/;

export function Problem({ error, className }: { error: unknown; className?: string }) {
  if (!error) return null;
  const message = error instanceof Error ? error.message : String(error);
  return (
    <div role="alert" className={clsx("flex gap-2 rounded-lg bg-bad/10 p-3 text-bad", className)}>
      <CircleAlert className="mt-0.5" />
      <p
        className={clsx(
          "min-w-0 whitespace-pre-wrap wrap-anywhere",
          !STARTS_WITH_NAME.test(message) && "first-letter:uppercase",
        )}
      >
        {message} {/* In a tab of its own, so that what was typed here stays. */}
        {error instanceof ApiError && error.code === 401 && (
          <a className="underline" href="/login" target="_blank" rel="noopener">
            {t("login.title")}
          </a>
        )}
      </p>
    </div>
  );
}
