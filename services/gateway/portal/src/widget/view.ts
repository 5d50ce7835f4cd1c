/** The elements of a question and its answer. */
import type { Got } from "~/api/client";
import { annotate } from "~/evidence/annotate";
import { withoutUnfinishedMarker } from "~/evidence/markers";
import { otherFindings, type Statement, statementsOf } from "~/evidence/statements";
import { summaryOf } from "~/evidence/summary";
import { type Cited, citeStatement, citeTarget, handlersFor } from "~/evidence/targets";
import type { Citation, Turn } from "./chat";
import { element, toDom } from "./dom";
import { passageView } from "./sources";
import { t, words } from "./words";

type Open = (cited: Cited) => void;

export function quoteView({ quote, passage }: Citation): HTMLElement {
  return element("blockquote", {}, ...(passage ? passageView(passage) : [quote || words.hiddenSource]));
}

function answerView({ answer, citations, evidence, isOver }: Turn, open: Open): HTMLElement {
  const text = isOver ? answer : withoutUnfinishedMarker(answer);
  const citable = new Set(citations.map(({ number }) => number));
  const { onClick, onKeyDown } = handlersFor((target) => {
    const cited = citeTarget(target, { text, citations, evidence });
    if (cited) open(cited);
  });
  const content = toDom(annotate({ text, citable, evidence }, t));
  return element("div", { className: "answer", onclick: onClick, onkeydown: onKeyDown }, ...content);
}

function statementItem(statement: Statement, open: Open): HTMLElement {
  const sign = element("span", {
    className: `sign ${statement.outcome}`,
    role: "img",
    ariaLabel: t(`outcome.${statement.outcome}`),
  });
  const button = element("button", { onclick: () => open(citeStatement(statement)) }, sign, statement.text);
  return element("li", {}, button);
}

/** The badge, which opens to list the statements. */
function evidenceView(text: string, evidence: Got<"Evidence">, open: Open): HTMLElement {
  const list = element("ul", { ariaLabel: t("evidence.statements") });
  const fillList = () => {
    const findings = otherFindings(evidence).map(({ message }) => element("li", {}, message));
    const statements = statementsOf(text, evidence).map((statement) => statementItem(statement, open));
    list.replaceChildren(...findings, ...statements);
  };
  const badge = element("summary", { className: evidence.verdict }, summaryOf(evidence, t));
  return element("details", { className: "evidence", ontoggle: fillList }, badge, list);
}

function sourcesView(citations: Citation[]): HTMLElement {
  const sources = citations.map((citation) =>
    element(
      "details",
      {},
      element("summary", {}, `[${citation.number}] ${citation.title}`),
      quoteView(citation),
    ),
  );
  return element("div", { className: "sources", role: "group", ariaLabel: words.sources }, ...sources);
}

export function turnView(turn: Turn, open: Open): HTMLElement {
  const { question, answer, remark, citations, evidence, isOver } = turn;
  const view = element(
    "article",
    { ariaBusy: String(!isOver) },
    element("p", { className: "question" }, question),
    answerView(turn, open),
    element("p", { className: "remark" }, remark || (isOver || answer ? "" : words.working)),
  );
  if (isOver && citations.length) view.append(sourcesView(citations));
  if (evidence) view.append(evidenceView(answer, evidence, open));
  return view;
}
