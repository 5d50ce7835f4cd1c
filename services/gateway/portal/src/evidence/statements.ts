/** Reads an answer's evidence statement by statement. */
import type { ElementContent, Nodes } from "hast";
import type { Got } from "~/api/client";
import { markersIn, PLACEHOLDER, withPlaceholders } from "./markers";
import { parseAnswer } from "./parse";
import { rangeAt, tag, unitsOf, wrapSpans } from "./spans";

/** A statement's status, where one that couldn't be checked is told apart from one that wasn't found. */
export type Outcome = "supported" | "unsupported" | "contradicted" | "unchecked";
export type Statement = Got<"Statement"> & {
  outcome: Outcome;
  /** Its words, without Markdown and markers. */
  text: string;
  /** The messages of the findings in it. */
  notes: string[];
};

/** The findings that are about a whole statement. */
export const isAboutStatement = ({ code }: Got<"EvidenceFinding">) => /_(statement|sentence)$/.test(code);

const MARKER = new RegExp(` ?${PLACEHOLDER.source}`, "g");

export function outcomeOf({ status, method }: Got<"Statement">): Outcome {
  if (method === "none") return "unchecked";
  return status === "supported" || status === "contradicted" ? status : "unsupported";
}

/** The statements of a withheld answer are not those of the notice that is shown in its place. */
export function shownStatements({ verdict, statements }: Got<"Evidence">): Got<"Statement">[] {
  return verdict === "withheld" ? [] : statements;
}

function statementOf(finding: Got<"EvidenceFinding">, evidence: Got<"Evidence">) {
  if (finding.end === 0) return undefined; // it has no place
  const statement = rangeAt(shownStatements(evidence), finding.start);
  return statement && outcomeOf(statement) !== "supported" ? statement : undefined;
}

/** Returns the findings that lie in no doubtful statement, such as that nothing is cited. */
export function otherFindings(evidence: Got<"Evidence">): Got<"EvidenceFinding">[] {
  return evidence.findings.filter((finding) => !statementOf(finding, evidence));
}

function notesByStatement(evidence: Got<"Evidence">): Map<Got<"Statement">, string[]> {
  const notes = new Map(evidence.statements.map((statement) => [statement, [] as string[]]));
  // The judge's own findings add its reasons to the evidence's, which only say that it objected.
  for (const finding of [...evidence.findings, ...(evidence.judgement?.findings ?? [])]) {
    const statement = statementOf(finding, evidence);
    const repeatsOutcome = finding.code === "contradicted_statement";
    if (statement && finding.message && !repeatsOutcome) notes.get(statement)?.push(finding.message);
  }
  return notes;
}

/** Returns each statement's words as they are shown. Those of a table's row are set apart by dots. */
function wordsOf(text: string, statements: Got<"Statement">[]): string[] {
  const at = unitsOf(text);
  const source = withPlaceholders(text, markersIn(text));
  const root = parseAnswer(source);
  const spans = statements.map(({ start, end }, index) => ({
    start: at(start),
    end: at(end),
    wrap: (children: ElementContent[]) => tag("span", { index }, children),
  }));
  wrapSpans(root, { source, spans });

  const words = statements.map(() => "");
  let separator = "";
  const collect = (node: Nodes, index?: number) => {
    if (node.type === "text" && index !== undefined) {
      words[index] += words[index] ? separator + node.value : node.value;
      separator = "";
    }
    if (node.type !== "element") return;
    if (node.tagName === "td" || node.tagName === "th") separator = " · ";
    if (node.tagName === "br" || node.tagName === "p") separator ||= " ";
    for (const child of node.children) collect(child, (node.properties.index as number | undefined) ?? index);
  };
  for (const child of root.children) collect(child);
  return spans.map(({ start, end }, index) =>
    (words[index] || source.slice(start, end)).replace(MARKER, "").trim(),
  );
}

export function statementsOf(text: string, evidence: Got<"Evidence">): Statement[] {
  const statements = shownStatements(evidence);
  const words = wordsOf(text, statements);
  const notes = notesByStatement(evidence);
  return statements.map((statement, index) => ({
    ...statement,
    outcome: outcomeOf(statement),
    text: words[index] ?? "",
    notes: notes.get(statement) ?? [],
  }));
}
