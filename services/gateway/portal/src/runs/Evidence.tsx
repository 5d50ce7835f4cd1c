import { Shield, ShieldAlert, ShieldCheck, ShieldX } from "lucide-react";
import type { Got } from "~/api/client";
import { t, word } from "~/text";
import { Badge } from "~/ui/controls";
import type { Cited } from "./Answer";
import { unitsOf } from "./spans";

const looks = {
  verified: [ShieldCheck, "good"],
  degraded: [ShieldAlert, "warn"],
  withheld: [ShieldX, "bad"],
  not_applicable: [Shield, "plain"],
} as const;

export const citedBy = (support: Got<"Support">): Cited => ({
  number: support.source,
  source_hash: support.source_hash,
  support,
});

export function Verdict({ evidence }: { evidence: Got<"Evidence"> }) {
  const verdict = evidence.verdict ?? "degraded";
  const [Icon, tone] = looks[verdict];
  return (
    <Badge tone={tone}>
      <Icon className="mr-1 inline size-3.5 align-[-2px]" />
      {word("verdict", verdict)}
    </Badge>
  );
}

type Props = { evidence: Got<"Evidence">; text: string; onCite: (cited: Cited) => void };

/** The verdict, which opens to show what it rests on. */
export function Evidence({ evidence, text, onCite }: Props) {
  const { findings, supports, judgement } = evidence;
  const at = unitsOf(text);
  return (
    <details>
      <summary className="w-fit text-dim">
        <Verdict evidence={evidence} />{" "}
        {Boolean(judgement?.findings.length) && <Badge tone="warn">{t("evidence.doubted")}</Badge>}
      </summary>
      <section aria-label={t("evidence.title")} className="card mt-2 flex flex-col gap-3 p-4">
        <p className="text-dim">{t(`evidence.${evidence.verdict ?? "degraded"}`)}</p>
        <Findings findings={findings} />
        {supports.length > 0 && (
          <ul aria-label={t("evidence.found")} className="flex flex-wrap gap-1.5">
            {supports.map((support, index) => (
              <li key={index} className="max-w-full">
                <button
                  type="button"
                  className="btn max-w-full text-xs font-normal"
                  onClick={() => onCite(citedBy(support))}
                >
                  <span className="truncate">
                    {text.slice(at(support.start), at(support.end)).replace(/\\(.)/g, "$1")}
                  </span>
                  <span className="font-medium text-accent">[{support.source}]</span>
                </button>
              </li>
            ))}
          </ul>
        )}
        {judgement && (
          <>
            <p className="border-t pt-3 text-dim">
              {judgement.error ??
                t("evidence.judged", {
                  model: judgement.model,
                  count: judgement.sentences - judgement.findings.length,
                  all: judgement.sentences,
                })}
            </p>
            <Findings findings={judgement.findings} />
          </>
        )}
      </section>
    </details>
  );
}

function Findings({ findings }: { findings: Got<"EvidenceFinding">[] }) {
  if (!findings.length) return null;
  return (
    <ul className="flex list-disc flex-col gap-1 pl-5 wrap-anywhere">
      {findings.map(({ code, text, message }, index) => (
        <li key={index}>
          {code === "unsupported_sentence" && <q className="mr-1">{text}</q>}
          {message}
        </li>
      ))}
    </ul>
  );
}
