import clsx from "clsx";
import type { ReactNode } from "react";
import { type Block, blocksOf, gridOf, type Stretch, type Table, unescaped } from "./blocks";

/** Where something to highlight starts and ends. Several of them are in order, and don't overlap. */
export type Mark = [number, number];
type ShowText = (stretch: Stretch, marks: Mark[]) => ReactNode;

const FIGURE = /^[^\p{L}]*$/u;

/** A passage that stands under no heading has none in it, whatever its lines start with. */
export const blocksIn = ({ text, headings }: { text: string; headings: string[] }) =>
  blocksOf(text, headings.length > 0);

type Props = { blocks: Block[]; marks?: Mark[]; showText?: ShowText; className?: string };

/** Shows part of a document, with its headings and tables. */
export function Excerpt({ blocks, marks = [], showText = asWritten, className }: Props) {
  return (
    <div className={clsx("flex min-w-0 flex-col gap-3 leading-6", className)}>
      {blocks.map((block, index) => (
        <div key={index} dir="auto" className={clsx(block.kind === "heading" && "font-semibold")}>
          {block.kind === "table" ? <Grid table={block} marks={marks} /> : showText(block, marks)}
        </div>
      ))}
    </div>
  );
}

const asWritten: ShowText = (stretch, marks) => (
  <p className="whitespace-pre-wrap wrap-anywhere">{withMarks(stretch, marks)}</p>
);

function withMarks({ text, start }: Stretch, marks: Mark[], shown = (piece: string) => piece): ReactNode[] {
  const pieces: ReactNode[] = [];
  let done = 0;
  for (const mark of marks) {
    const from = Math.max(mark[0] - start, done);
    const to = Math.min(mark[1] - start, text.length);
    if (from >= to) continue;
    pieces.push(shown(text.slice(done, from)), <mark key={from}>{shown(text.slice(from, to))}</mark>);
    done = to;
  }
  return [...pieces, shown(text.slice(done))];
}

function Grid({ table, marks }: { table: Table; marks: Mark[] }) {
  const [header = [], ...rows] = gridOf(table);
  const holdsFigures = header.map((_, column) => rows.every((row) => FIGURE.test(row[column]?.text ?? "")));
  const cells = (row: Stretch[], isHeader: boolean) =>
    row.map((cell, column) => {
      const Cell = isHeader && cell.text ? "th" : "td";
      const className = clsx(
        "border-b px-2 py-1 first:pl-0 last:pr-0",
        isHeader ? "align-bottom font-semibold" : "align-top",
        holdsFigures[column] ? "text-right tabular-nums" : "text-start",
        holdsFigures[column] && !isHeader && "whitespace-nowrap",
      );
      return (
        <Cell key={column} scope={Cell === "th" ? "col" : undefined} className={className}>
          {withMarks(cell, marks, unescaped)}
        </Cell>
      );
    });
  return (
    <div className="overflow-x-auto" tabIndex={0}>
      <table className="text-sm">
        {header.some(({ text }) => text) && (
          <thead>
            <tr>{cells(header, true)}</tr>
          </thead>
        )}
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>{cells(row, false)}</tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
