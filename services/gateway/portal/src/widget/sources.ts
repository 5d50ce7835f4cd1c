/** What the widget keeps and shows of a run's sources. All of it came with the run's events. */
import type { Got } from "~/api/client";
import { unitsOf } from "~/evidence/spans";
import type { Place } from "~/evidence/targets";
import { type Block, blocksOf, gridOf, type Stretch, unescaped } from "~/passages/blocks";
import { element } from "./dom";

export type KeptSource = Pick<Got<"Source">, "number" | "title" | "text" | "result">;
type Mark = [start: number, end: number];

/** Returns the sources that the evidence points to, cut down to fit in the tab's storage. */
export function sourcesToKeep(sources: Iterable<Got<"Source">>, evidence: Got<"Evidence">): KeptSource[] {
  const operands = evidence.calculations.flatMap((calculation) => calculation.operands);
  const places: Place[] = [...evidence.statements, ...evidence.supports, ...operands];
  const kept: KeptSource[] = [];
  for (const { number, title, text, result, kind } of sources) {
    const rows = new Set(places.filter((place) => place.source === number).map((place) => place.row));
    if (!rows.size || kind === "tool") continue; // a tool's raw reply is not for visitors
    const neededRows = result?.rows.map((row, index) => (rows.has(index) ? row : [])) ?? [];
    kept.push({ number, title, text, result: result && { ...result, rows: neededRows } });
  }
  return kept;
}

function withMark({ text, start }: Stretch, mark: Mark, shown = (piece: string) => piece) {
  const from = Math.max(mark[0] - start, 0);
  const to = Math.min(mark[1] - start, text.length);
  if (from >= to) return [shown(text)];
  return [
    shown(text.slice(0, from)),
    element("mark", {}, shown(text.slice(from, to))),
    shown(text.slice(to)),
  ];
}

function blockView(block: Block, mark: Mark): HTMLElement {
  if (block.kind !== "table") return element("p", {}, ...withMark(block, mark));
  const rows = gridOf(block).map((cells, index) => {
    const cellView = (cell: Stretch) =>
      element(index === 0 && cell.text ? "th" : "td", {}, ...withMark(cell, mark, unescaped));
    return element("tr", {}, ...cells.map(cellView));
  });
  return element("table", { tabIndex: 0 }, ...rows);
}

export function passageView(text: string, mark: Mark = [0, 0]): HTMLElement[] {
  return blocksOf(text, true).map((block) => blockView(block, mark));
}

/** Shows a source with a place marked: words in their passage, or a cell in its row. */
export function placeView({ text, result }: KeptSource, place: Place): HTMLElement[] {
  if (!result || place.row === null) {
    const at = unitsOf(text);
    return passageView(text, [at(place.source_start), at(place.source_end)]);
  }
  const header = result.columns.map((name) => element("th", {}, name));
  const cells = (result.rows[place.row] as unknown[]).map((value, column) => {
    const shown = String(value ?? "");
    const isMarked = place.column === null || column === place.column;
    return element("td", {}, isMarked ? element("mark", {}, shown) : shown);
  });
  return [element("table", { tabIndex: 0 }, element("tr", {}, ...header), element("tr", {}, ...cells))];
}
