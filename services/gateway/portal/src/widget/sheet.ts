/** The sheet below the conversation, which shows what a citation, a statement or a number rests on. */
import type { Got } from "~/api/client";
import type { Statement } from "~/evidence/statements";
import { type Cited, citePlace, explain, wordsAt } from "~/evidence/targets";
import type { Turn } from "./chat";
import { element } from "./dom";
import { placeView } from "./sources";
import { quoteView } from "./view";
import { t, words } from "./words";

export const sheet = element("aside", { tabIndex: -1, ariaLabel: t("evidence.title"), hidden: true });
let opener: Element | null = null;

function statementView(statement: Statement, isSourceShown: boolean): HTMLElement[] {
  const { outcome, text } = statement;
  return [
    element(
      "h3",
      {},
      element("span", { className: `sign ${outcome}`, ariaHidden: "true" }),
      t(`outcome.${outcome}`),
    ),
    element("q", { dir: "auto" }, text),
    element("p", { className: "remark" }, explain(statement, isSourceShown, t)),
  ];
}

function calculationView(calculation: Got<"Calculation">, cited: Cited, turn: Turn): HTMLElement[] {
  const operands = calculation.operands.map((operand) => {
    const source = turn.sources?.find(({ number }) => number === operand.source);
    const properties = {
      className: "operand",
      ariaPressed: String(operand === cited.place),
      onclick: () => {
        fill({ ...citePlace(operand), calculation }, turn);
        sheet.querySelector<HTMLElement>("[aria-pressed=true]")?.focus();
      },
    };
    return element("button", properties, `${source ? wordsAt(operand, source) : ""} [${operand.source}]`);
  });
  return [
    element("h3", {}, calculation.expression),
    element("p", { className: "remark" }, t("evidence.recomputed")),
    element("p", {}, ...operands),
  ];
}

function fill(cited: Cited, turn: Turn) {
  const { number, place, statement, calculation } = cited;
  const source = turn.sources?.find((each) => each.number === number);
  const citation = turn.citations.find((each) => each.number === number);
  const caption = (title: string) => element("p", { className: "caption" }, `[${number}] ${title}`);

  const close = element(
    "button",
    { className: "close", ariaLabel: words.closeSource, onclick: closeSheet },
    "✕",
  );
  const about = element("div", { className: "about" });
  if (statement) about.append(...statementView(statement, source !== undefined));
  if (calculation) about.append(...calculationView(calculation, cited, turn));

  const excerpt = element("div", { className: "excerpt", tabIndex: 0 });
  if (place && source) {
    about.append(caption(source.title));
    excerpt.append(element("blockquote", {}, ...placeView(source, place)));
  } else if (!place && citation?.quote) {
    about.append(caption(citation.title));
    excerpt.append(quoteView(citation));
  } else if (number) {
    excerpt.append(words.hiddenSource);
  }
  excerpt.hidden = !number;

  sheet.replaceChildren(close, about, excerpt);
  sheet.hidden = false;
  // `scrollIntoView` would scroll the page around the widget too.
  const mark = excerpt.querySelector("mark");
  if (mark) excerpt.scrollTop = mark.getBoundingClientRect().top - excerpt.getBoundingClientRect().top - 32;
}

export function openSheet(cited: Cited, turn: Turn) {
  opener = (sheet.getRootNode() as ShadowRoot).activeElement;
  fill(cited, turn);
  sheet.focus();
}

export function closeSheet() {
  sheet.hidden = true;
  sheet.replaceChildren();
  if (opener instanceof HTMLElement) opener.focus();
  opener = null;
}
