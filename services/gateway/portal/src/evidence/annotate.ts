/** Adds citations and the evidence to an answer's elements. `marks.css` says how they look. */
import type { Element, ElementContent, Root } from "hast";
import type { Got } from "~/api/client";
import type { Translate } from "~/text/evidence";
import { addCitations } from "./citations";
import { markersIn, withPlaceholders } from "./markers";
import { parseAnswer } from "./parse";
import { type Span, tag, unitsOf, wrapSpans } from "./spans";
import { isAboutStatement, outcomeOf } from "./statements";
import { opens } from "./targets";

type Answer = {
  text: string;
  /** The numbers of the sources that the reader can open. Other markers stay text. */
  citable: Set<number>;
  evidence?: Got<"Evidence">;
};

/** Numbers, dates and quotations. A real button can't wrap, and would part a quotation from its marks. */
function figureSpans({ calculations, supports }: Got<"Evidence">, t: Translate): Span[] {
  const button = (title: string, target: object) => (children: ElementContent[]) =>
    tag("span", { role: "button", tabIndex: 0, className: ["figure"], title, ...target }, children);
  return [
    ...calculations.map((each, index) => ({
      ...each,
      wrap: button(t("evidence.show_calculation"), opens("calculation", index)),
    })),
    ...supports.map((each, index) => ({
      ...each,
      wrap: button(t("evidence.trace"), opens("support", index)),
    })),
  ];
}

function findingSpans({ findings }: Got<"Evidence">): Span[] {
  return findings
    .filter((finding) => !isAboutStatement(finding))
    .map((finding) => ({
      ...finding,
      wrap: (children) => tag("mark", { title: finding.message }, children),
    }));
}

/** Statements are no tab stops, since there may be dozens. The keyboard reaches them in the badge's list. */
function statementSpans({ statements }: Got<"Evidence">, t: Translate): Span[] {
  // If nothing could be checked, the badge says so, and marks would single nothing out.
  const isAnyChecked = statements.some((statement) => outcomeOf(statement) !== "unchecked");
  return statements.map((statement, index) => {
    const outcome = outcomeOf(statement);
    const target = opens("statement", index);
    if (outcome === "supported" || !isAnyChecked) {
      return {
        ...statement,
        wrap: (children) => tag("span", { className: ["statement"], ...target }, children),
      };
    }
    const label = t(`outcome.${outcome}`);
    const sign = tag("span", { role: "img", className: ["sign", outcome], ariaLabel: label });
    const properties = { className: ["statement", outcome], title: label, ...target };
    let previous: Element | undefined;
    const wrap = (children: ElementContent[]) => {
      previous?.children.pop(); // only the last piece keeps the sign
      previous = tag("span", properties, [...children, sign]);
      return previous;
    };
    return { ...statement, wrap };
  });
}

export function annotate({ text, citable, evidence }: Answer, t: Translate): Root {
  const markers = markersIn(text).filter(
    ({ numbers }) => numbers.length && numbers.every((each) => citable.has(each)),
  );
  const source = withPlaceholders(text, markers);
  const root = parseAnswer(source);
  addCitations(root, source, markers, t);
  if (!evidence || evidence.verdict === "withheld") return root;

  const at = unitsOf(text);
  const wrap = (spans: Span[], skip?: string[]) => {
    const inUnits = spans.map((span) => ({ ...span, start: at(span.start), end: at(span.end) }));
    wrapSpans(root, { source, spans: inUnits, skip });
  };
  wrap(figureSpans(evidence, t), ["a", "button"]);
  wrap(findingSpans(evidence));
  wrap(statementSpans(evidence, t));
  return root;
}
