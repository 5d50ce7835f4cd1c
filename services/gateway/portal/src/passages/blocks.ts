/**
 * Finds the headings and tables in a document's text. All else stays as it is written: the text isn't
 * escaped, so a Markdown parser would renumber its lists and swallow its footnotes.
 */

/** A part of the text, and the index at which it starts. */
export type Stretch = { text: string; start: number };
export type Table = { kind: "table"; header?: Stretch[]; rows: Stretch[][] };
export type Block = Table | ({ kind: "heading"; level: number } & Stretch) | ({ kind: "text" } & Stretch);

const HEADING = /^(#{1,6}) (?=\S)/;
const FENCE = /^ {0,3}(```|~~~)/;
const RULE = /^\|[ :|-]*$/;
const WHOLE_ROW = /^\| .* \|$/;
const CELL = /\|((?:\\\||[^|])*)/g;

function linesOf(text: string): Stretch[] {
  let start = 0;
  return text.split("\n").map((line) => {
    const stretch = { text: line, start };
    start += line.length + 1;
    return stretch;
  });
}

function cellsOf(line: Stretch): Stretch[] {
  const cells = [...line.text.trimEnd().matchAll(CELL)].map(({ 1: cell = "", index }) => ({
    text: cell,
    start: line.start + index + 1,
  }));
  if (cells.at(-1)?.text === "") cells.pop(); // what follows the closing bar
  return cells.map(({ text, start }) => ({
    text: text.trim(),
    start: start + text.length - text.trimStart().length,
  }));
}

const isRule = (line?: Stretch) => Boolean(line && RULE.test(line.text) && line.text.includes("-"));

/** `isStructured` is false for plain text and code, where `#` and `|` may start any line. */
export function blocksOf(text: string, isStructured: boolean): Block[] {
  const lines = linesOf(text);
  const blocks: Block[] = [];
  let table: Table | undefined; // the one that the previous line is in
  let isInCode = false;
  for (let index = 0; index < lines.length; index++) {
    const line = lines[index] as Stretch;
    if (FENCE.test(line.text)) isInCode = !isInCode;
    const hasBar = !isInCode && line.text.startsWith("|");
    if (table && hasBar) {
      table.rows.push(cellsOf(line));
      continue;
    }
    table = undefined;
    const heading = isStructured && !isInCode && HEADING.exec(line.text);
    const last = blocks.at(-1);
    if (hasBar && isRule(lines[index + 1])) {
      table = { kind: "table", header: cellsOf(line), rows: [] };
      blocks.push(table);
      index++;
    } else if (hasBar && isStructured && WHOLE_ROW.test(line.text)) {
      table = { kind: "table", rows: [cellsOf(line)] }; // its header lies before this part of the text
      blocks.push(table);
    } else if (heading) {
      const [{ length }, marks = ""] = heading;
      const words = { text: line.text.slice(length), start: line.start + length };
      blocks.push({ kind: "heading", level: marks.length, ...words });
    } else if (line.text.trim() && last?.kind === "text") {
      last.text = text.slice(last.start, line.start + line.text.length);
    } else if (line.text.trim()) {
      blocks.push({ kind: "text", ...line });
    }
  }
  return blocks;
}

/** Returns the cells of each row, header first, padded to one width. A missing header is blank. */
export function gridOf({ header = [], rows }: Table): Stretch[][] {
  const length = Math.max(header.length, ...rows.map((row) => row.length));
  const padded = (row: Stretch[]) => Array.from({ length }, (_, at) => row[at] ?? { text: "", start: 0 });
  return [header, ...rows].map(padded);
}

/** Gives a passage's header to the rows of its table that lie right before or after it. */
export function lendHeader(from: Block | undefined, to: Block | undefined) {
  if (from?.kind !== "table" || to?.kind !== "table" || to.header) return;
  if (from.header?.length === to.rows[0]?.length) to.header = from.header;
}

export const unescaped = (cell: string) => cell.replaceAll("\\|", "|");
