/** Wraps parts of rendered Markdown, which are given by their places in its source. */
import type { Element, ElementContent, Parents, Properties, Text } from "hast";

export type Range = { start: number; end: number };
/** A span is wrapped in several pieces if it crosses table cells, or one end of bold text or a link. */
export type Span = Range & { wrap: (children: ElementContent[]) => Element };

const INLINE = new Set(["a", "br", "button", "code", "del", "em", "mark", "span", "strong"]);
/** How far indentation and quote marks may set two neighbouring characters apart in the source. */
const MAX_GAP = 40;

export function tag(tagName: string, properties: Properties, children: ElementContent[] = []): Element {
  return { type: "element", tagName, properties, children };
}

/** Converts the API's offsets, which count code points, to JavaScript's, which count UTF-16 units. */
export function unitsOf(text: string): (codePoints: number) => number {
  const units = [0];
  for (const each of text) units.push((units.at(-1) as number) + each.length);
  return (codePoints) => units[codePoints] ?? text.length;
}

/** Finds the range that holds an offset, among ranges that are in order and don't overlap. */
export function rangeAt<Each extends Range>(ranges: Each[], offset: number): Each | undefined {
  let low = 0;
  let high = ranges.length;
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const range = ranges[middle] as Each;
    if (offset < range.start) high = middle;
    else if (offset >= range.end) low = middle + 1;
    else return range;
  }
}

function rangeOf({ position }: ElementContent): Range | undefined {
  return position && { start: position.start.offset ?? 0, end: position.end.offset ?? 0 };
}

/** Only the offsets of a position are ever read. */
function positionOf(start: number, end: number) {
  return { start: { line: 1, column: 1, offset: start }, end: { line: 1, column: 1, offset: end } };
}

/** Returns where each character of a node stands in the source, which also has escapes and indentation. */
function offsetsOf(node: Text, source: string): number[] {
  const { start, end } = rangeOf(node) ?? { start: 0, end: 0 };
  let next = start;
  return node.value.split("").map((character) => {
    const gap = source.slice(next, Math.min(next + MAX_GAP, end)).indexOf(character);
    if (gap < 0) return Math.min(next, end - 1); // it was written as an entity, such as `&euro;`
    next += gap + 1;
    return next - 1;
  });
}

/** Returns a function that slices a text node, such that each slice knows its place in the source. */
export function slicerOf(node: Text, source: string, offsets = offsetsOf(node, source)) {
  return (from: number, to: number): Text => ({
    type: "text",
    value: node.value.slice(from, to),
    position: positionOf(offsets[from] ?? 0, (offsets[to - 1] ?? 0) + 1),
  });
}

function withoutOverlaps(spans: Span[]): Span[] {
  const kept: Span[] = [];
  for (const span of spans.toSorted((one, other) => one.start - other.start)) {
    if (span.end > span.start && span.start >= (kept.at(-1)?.end ?? 0)) kept.push(span);
  }
  return kept;
}

type Piece = { node: ElementContent; span?: Span };

function splitText(node: Text, source: string, spans: Span[]): Piece[] {
  const offsets = offsetsOf(node, source);
  const slice = slicerOf(node, source, offsets);
  const owners = offsets.map((offset) => rangeAt(spans, offset));
  const pieces: Piece[] = [];
  let from = 0;
  for (let to = 1; to <= owners.length; to++) {
    if (to < owners.length && owners[to] === owners[from]) continue;
    pieces.push({ node: slice(from, to), span: owners[from] });
    from = to;
  }
  return pieces;
}

/** Puts each series of pieces that lie in the same span into one wrapper. */
function wrapPieces(pieces: Piece[]): ElementContent[] {
  const groups: { span?: Span; nodes: ElementContent[] }[] = [];
  for (const { node, span } of pieces) {
    const last = groups.at(-1);
    if (last && last.span === span) last.nodes.push(node);
    else groups.push({ span, nodes: [node] });
  }
  return groups.flatMap(({ span, nodes }) => {
    if (!span) return nodes;
    const { start } = rangeOf(nodes[0] as ElementContent) as Range;
    const { end } = rangeOf(nodes.at(-1) as ElementContent) as Range;
    return [{ ...span.wrap(nodes), position: positionOf(start, end) }];
  });
}

type Options = {
  source: string;
  spans: Span[];
  /** The names of elements to leave as they are. */
  skip?: string[];
};

/** Changes the tree in place. Of two spans that overlap, the earlier wins; call it again to nest spans. */
export function wrapSpans(root: Parents, { source, spans: given, skip = [] }: Options): void {
  const spans = withoutOverlaps(given);
  if (!spans.length) return;

  function piecesOf(node: ElementContent): Piece[] {
    const range = rangeOf(node);
    if (node.type === "text" && range) return splitText(node, source, spans);
    if (node.type !== "element" || node.tagName === "pre" || skip.includes(node.tagName)) return [{ node }];
    const span = range && rangeAt(spans, range.start);
    if (span && range.end <= span.end && INLINE.has(node.tagName)) return [{ node, span }];
    if (node.tagName !== "button") visit(node);
    return [{ node }];
  }

  function visit(parent: Parents) {
    parent.children = wrapPieces((parent.children as ElementContent[]).flatMap(piecesOf));
  }

  visit(root);
}
