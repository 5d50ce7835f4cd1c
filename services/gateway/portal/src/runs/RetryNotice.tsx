import { Hourglass } from "lucide-react";
import { useEffect, useState } from "react";
import { t } from "~/text";
import type { Wait } from "./story";

/** Says why a run is waiting, and counts down to its next try. */
export function RetryNotice({ wait }: { wait: Wait }) {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  const seconds = Math.ceil((Date.parse(wait.retryTime) - Date.now()) / 1000);
  return (
    <div className="flex gap-2 rounded-lg bg-side p-3">
      <Hourglass className="mt-0.5 shrink-0 text-dim" />
      <div className="min-w-0">
        {/* The countdown is outside the live region, or a screen reader would read out every second. */}
        <p role="status" className="wrap-anywhere">
          {t("run.retry_cause", { cause: wait.cause })}
        </p>
        <p className="text-dim">{seconds > 0 ? t("run.retry_in", { seconds }) : t("run.retrying")}</p>
      </div>
    </div>
  );
}
