import type { Statement } from "~/evidence/statements";
import { type Cited, citePlace, explain, type Place, wordsAt } from "~/evidence/targets";
import { t } from "~/text";
import { useLocation, useSource } from "./useSource";

type Props = { cited: Cited; onCite: (cited: Cited) => void };

/** Says what the source below it has to do with the statement or the number that was opened. */
export function Explanation({ cited, onCite }: Props) {
  const { statement, calculation } = cited;
  if (statement) return <StatementOutcome statement={statement} />;
  if (!calculation) return null;
  return (
    <section aria-label={t("evidence.calculation")} className="flex flex-col gap-2">
      <p className="caption">{t("evidence.recomputed")}</p>
      <p className="text-base font-medium tabular-nums wrap-anywhere">{calculation.expression}</p>
      <ul className="flex flex-wrap gap-1.5">
        {calculation.operands.map((operand, index) => (
          <li key={index} className="max-w-full">
            <Operand
              operand={operand}
              isShown={operand === cited.place}
              onClick={() => onCite({ ...citePlace(operand), calculation })}
            />
          </li>
        ))}
      </ul>
    </section>
  );
}

function StatementOutcome({ statement }: { statement: Statement }) {
  const { outcome, text } = statement;
  const source = useSource(statement).data;
  // A page's picture highlights the whole passage, and pushes the marked words out of view.
  const isOnPicture = useLocation(source).data?.has_page_picture;
  return (
    <section aria-label={t("evidence.statement")} className="flex flex-col gap-1.5 wrap-anywhere">
      <h3 className="flex items-center gap-2">
        <span aria-hidden className={`sign ${outcome}`} /> {t(`outcome.${outcome}`)}
      </h3>
      <q dir="auto" className="line-clamp-4">
        {text}
      </q>
      <p className="text-dim">{explain(statement, source !== undefined, t)}</p>
      {source && isOnPicture && (
        <p dir="auto" className="line-clamp-4">
          <mark>{wordsAt(statement, source)}</mark>
        </p>
      )}
    </section>
  );
}

type OperandProps = { operand: Place; isShown: boolean; onClick: () => void };

function Operand({ operand, isShown, onClick }: OperandProps) {
  const source = useSource(operand).data;
  return (
    <button
      type="button"
      aria-pressed={isShown}
      className="btn max-w-full text-xs font-normal aria-pressed:border-accent aria-pressed:font-medium"
      onClick={onClick}
    >
      {source && <span className="truncate">{wordsAt(operand, source) || source.title}</span>}
      <span className="font-medium text-accent">[{operand.source}]</span>
    </button>
  );
}
