import { Shield, ShieldAlert, ShieldCheck, ShieldX } from "lucide-react";
import { useMemo, useState } from "react";
import type { Got } from "~/api/client";
import { t, word } from "~/text";
import { Badge } from "~/ui/controls";
import { unitsOf } from "./spans";
import { isAboutStatement, otherFindings, type Statement, statementsOf } from "./statements";
import { summaryOf } from "./summary";
import { type Cited, citeCalculation, citePlace, citeStatement } from "./targets";

const looks = {
  verified: [ShieldCheck, "good"],
  degraded: [ShieldAlert, "warn"],
  withheld: [ShieldX, "bad"],
  not_applicable: [Shield, "plain"],
} as const;

export function Verdict({ evidence }: { evidence: Got<"Evidence"> }) {
  const [Icon, tone] = looks[evidence.verdict ?? "degraded"];
  return (
    <Badge tone={tone} wraps={evidence.statements.length > 0}>
      <Icon className="mr-1 inline size-3.5 align-[-2px]" />
      {summaryOf(evidence, t)}
    </Badge>
  );
}

type Props = { evidence: Got<"Evidence">; text: string; onCite: (cited: Cited) => void };

/** The verdict, which opens to show what it rests on. */
export function Evidence({ evidence, text, onCite }: Props) {
  const [isOpen, setOpen] = useState(false);
  if (evidence.verdict === "not_applicable") {
    return <p className="text-xs text-dim">{t("verdict.not_applicable")}</p>;
  }
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary className="w-fit text-dim">
        <Verdict evidence={evidence} />{" "}
        {separateDoubts(evidence).length > 0 && <Badge tone="warn">{t("evidence.doubted")}</Badge>}
      </summary>
      {isOpen && <Details evidence={evidence} text={text} onCite={onCite} />}
    </details>
  );
}

/** Returns the judge's findings that had no part in the verdict, as in runs that release 0.1.0 stored. */
function separateDoubts({ statements, findings, judgement }: Got<"Evidence">): Got<"EvidenceFinding">[] {
  const isCounted = statements.length > 0 || findings.some(({ code }) => code === "unsupported_sentence");
  return isCounted ? [] : (judgement?.findings ?? []);
}

function Details({ evidence, text, onCite }: Props) {
  const { verdict, judgement } = evidence;
  const statements = useMemo(() => statementsOf(text, evidence), [text, evidence]);
  return (
    <section aria-label={t("evidence.title")} className="card mt-2 flex flex-col gap-3 p-4">
      {statements.length === 0 && <p className="text-dim">{word("evidence", verdict ?? "degraded")}</p>}
      <Findings findings={otherFindings(evidence)} />
      {statements.length > 0 && <Statements statements={statements} onCite={onCite} />}
      {verdict !== "withheld" && <Figures evidence={evidence} text={text} onCite={onCite} />}
      {statements.length > 0 && <p className="text-xs text-dim">{t("evidence.limits")}</p>}
      {judgement && (
        <>
          <p className="border-t pt-3 text-xs text-dim">
            {judgement.error ??
              t("evidence.judged", {
                model: judgement.model,
                count: judgement.sentences - judgement.findings.length,
                all: judgement.sentences,
              })}
          </p>
          <Findings findings={separateDoubts(evidence)} />
        </>
      )}
    </section>
  );
}

function Statements({ statements, onCite }: { statements: Statement[]; onCite: Props["onCite"] }) {
  return (
    <ul aria-label={t("evidence.statements")} className="-mx-2 flex flex-col">
      {statements.map((statement) => (
        <li key={statement.start}>
          <button
            type="button"
            className="flex w-full gap-2.5 rounded-lg px-2 py-1.5 text-left wrap-anywhere hover:bg-tint"
            onClick={() => onCite(citeStatement(statement))}
          >
            <span
              role="img"
              aria-label={t(`outcome.${statement.outcome}`)}
              className={`sign ${statement.outcome} mt-0.5`}
            />
            <span className="min-w-0">
              <span dir="auto" className="block">
                {statement.text}
              </span>
              {statement.outcome !== "supported" && (
                <span className="block text-xs text-dim">
                  {statement.notes.join(" ") || t(`outcome.${statement.outcome}`)}
                </span>
              )}
            </span>
          </button>
        </li>
      ))}
    </ul>
  );
}

/** The numbers, dates and quotations that were found or recomputed. */
function Figures({ evidence: { supports, calculations }, text, onCite }: Props) {
  const at = unitsOf(text);
  const figures = [
    ...calculations.map((each) => ({ label: each.expression, cited: citeCalculation(each) })),
    ...supports.map((each) => ({
      label: text.slice(at(each.start), at(each.end)).replace(/\\(.)/g, "$1"),
      cited: citePlace(each),
    })),
  ];
  if (!figures.length) return null;
  return (
    <ul aria-label={t("evidence.found")} className="flex flex-wrap gap-1.5">
      {figures.map(({ label, cited }, index) => (
        <li key={index} className="max-w-full">
          <button type="button" className="btn max-w-full text-xs font-normal" onClick={() => onCite(cited)}>
            <span className="truncate">{label}</span>
            {!cited.calculation && <span className="font-medium text-accent">[{cited.number}]</span>}
          </button>
        </li>
      ))}
    </ul>
  );
}

function Findings({ findings }: { findings: Got<"EvidenceFinding">[] }) {
  if (!findings.length) return null;
  return (
    <ul className="flex list-disc flex-col gap-1 pl-5 wrap-anywhere">
      {findings.map((finding, index) => (
        <li key={index}>
          {isAboutStatement(finding) && finding.text && <q className="mr-1">{finding.text}</q>}
          {finding.message}
        </li>
      ))}
    </ul>
  );
}
