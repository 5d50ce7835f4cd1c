/** Says in one line what the check found. */
import type { Got } from "~/api/client";
import type { Translate } from "~/text/evidence";
import { outcomeOf, shownStatements } from "./statements";

/** Why an answer is not verified although each of its statements matches. */
const REASONS = ["nothing_cited", "unknown_source", "judge_failed"] as const;

function describeMatches(count: number, all: number, t: Translate): string {
  if (all === 1) return t(count ? "summary.only_matches" : "summary.only_differs");
  return t(count === 1 ? "summary.one_matches" : "summary.match", { count, all });
}

export function summaryOf(evidence: Got<"Evidence">, t: Translate): string {
  const outcomes = shownStatements(evidence).map(outcomeOf);
  const unlisted = evidence.unlisted_statements ?? { supported: 0, doubtful: 0, unchecked: 0 };
  const all = outcomes.length + unlisted.supported + unlisted.doubtful + unlisted.unchecked;
  // The archive, and runs from before statements were checked, have only a verdict.
  if (!all) return t(`verdict.${evidence.verdict ?? "degraded"}`);

  const unchecked = outcomes.filter((outcome) => outcome === "unchecked").length + unlisted.unchecked;
  if (unchecked === all) return t(all === 1 ? "summary.only_unchecked" : "summary.all_unchecked", { all });

  const supported = outcomes.filter((outcome) => outcome === "supported").length + unlisted.supported;
  const matches = describeMatches(supported, all, t);
  if (unchecked) return t("summary.some_unchecked", { matches, count: unchecked });
  if (supported < all || evidence.verdict === "verified") return matches;

  const reason = REASONS.find((code) => evidence.findings.some((finding) => finding.code === code));
  return t(`summary.but_${reason ?? "other"}`, { matches });
}
