/** The parts of an answer that can be opened, and the clicks and keys that open them. */
import type { Got } from "~/api/client";
import type { Translate } from "~/text/evidence";
import { unitsOf } from "./spans";
import { type Statement, statementsOf } from "./statements";

type Kind = "citation" | "statement" | "support" | "calculation";
/** `index` is a citation's number, or else a place in one of the evidence's lists. */
export type Target = { kind: Kind; index: number };
/** Words of a source, or a cell of its result. */
export type Place = Got<"Support">;

/** What is shown beside an answer. `source_hash` is empty for a statement that no source bears on. */
export type Cited = Pick<Got<"Citation">, "number" | "source_hash"> &
  Partial<Got<"Citation">> & { place?: Place; statement?: Statement; calculation?: Got<"Calculation"> };

/** How long a click on a statement waits, since it may be the start of a double click that selects a word. */
const DOUBLE_CLICK_MS = 300;

export const opens = (kind: Kind, index: number) => ({ dataOpens: `${kind} ${index}` });

export function citePlace(place: Place): Cited {
  return { number: place.source, source_hash: place.source_hash, place };
}

export function citeStatement(statement: Statement): Cited {
  return { ...citePlace(statement), statement };
}

export function citeCalculation(calculation: Got<"Calculation">): Cited {
  const [first] = calculation.operands;
  return { ...(first ? citePlace(first) : { number: 0, source_hash: "" }), calculation };
}

type Answer = { text: string; citations: Cited[]; evidence?: Got<"Evidence"> };

export function citeTarget(
  { kind, index }: Target,
  { text, citations, evidence }: Answer,
): Cited | undefined {
  if (kind === "citation") return citations.find(({ number }) => number === index);
  if (!evidence) return undefined;
  if (kind === "statement") return citeStatement(statementsOf(text, evidence)[index] as Statement);
  if (kind === "support") return citePlace(evidence.supports[index] as Place);
  return citeCalculation(evidence.calculations[index] as Got<"Calculation">);
}

/** Returns the words or the cell's value at a place. */
export function wordsAt(place: Place, { text, result }: Pick<Got<"Source">, "text" | "result">): string {
  if (place.row !== null && place.column !== null) {
    const row = result?.rows[place.row] as unknown[] | undefined;
    return String(row?.[place.column] ?? "");
  }
  const at = unitsOf(text);
  return text.slice(at(place.source_start), at(place.source_end));
}

/** Says why a statement has its outcome, and how the words that are marked in its source stand to it. */
export function explain(statement: Statement, isSourceShown: boolean, t: Translate): string {
  const { outcome, source_start, source_end, row } = statement;
  const sentences = [...statement.notes];
  if (outcome === "unchecked") sentences.push(t("outcome.unchecked_about"));
  if (isSourceShown && (source_end > source_start || row !== null)) {
    const isDecisive = outcome === "supported" || outcome === "contradicted";
    sentences.push(t(isDecisive ? `words.${outcome}` : "words.closest"));
  }
  return sentences.join(" ");
}

/** Returns the innermost thing that an event is on. A link only leads to its address. */
function targetOf(event: { target: EventTarget | null }): Target | undefined {
  const clicked = event.target as Element;
  const opened = clicked.closest<HTMLElement>("[data-opens]")?.dataset.opens;
  if (!opened || clicked.closest("a")) return undefined;
  const [kind, index] = opened.split(" ");
  return { kind: kind as Kind, index: Number(index) };
}

const isSelecting = () => Boolean(getSelection()?.toString());

/** Returns the handlers for the element that holds an annotated answer. */
export function handlersFor(open: (target: Target) => void) {
  return {
    onClick(event: Pick<MouseEvent, "target">) {
      const target = targetOf(event);
      if (!target) return;
      if (target.kind !== "statement") return open(target);
      if (isSelecting()) return;
      setTimeout(() => {
        if (!isSelecting()) open(target);
      }, DOUBLE_CLICK_MS);
    },
    onKeyDown(event: Pick<KeyboardEvent, "target" | "key" | "preventDefault">) {
      const isOnFigure = (event.target as Element).matches(".figure");
      const target = targetOf(event);
      if (!target || !isOnFigure || (event.key !== "Enter" && event.key !== " ")) return;
      event.preventDefault();
      open(target);
    },
  };
}
