/** Finds the markers by which an answer cites its sources, such as `[1]`, `【1†L1-L2】` or `(Source 1)`. */
import { CITED_RANGE, CODE_OR_MARKER } from "./markerSyntax";
import { type Range, rangeAt } from "./spans";

export type Marker = Range & { text: string; numbers: number[] };

const FOOTNOTE_DEFINITION = /^ {0,3}\[\^\d{1,3}\^?\]:.*/gm;
const LINK_DEFINITION = /^ {0,3}\[\d{1,3}\]: https?:\/\/.*/gm;
const ENDS_AS_SENTENCE = /(?: [a-z]+[.!]|。)["”]? *$/;
const QUOTATION = /“[^“”\n]*”|„[^„“”\n]*[“”]|«[^«»\n]*»|「[^「」\n]*」|(?<![\p{L}\d])"[^"\n]*"/gu;
const SENTENCE_BREAK = /\n|[.!?]["”’)*_]* +[\p{L}\d]|[。！？][\p{L}\d]/u;
const UNFINISHED_MARKER = / ?[[【［〔](?:\^|(?:\^|source ?|id:? ?)?\d[^\]】］〕\n]{0,30})?$/i;

const rangeOf = (match: RegExpExecArray): Range => ({
  start: match.index,
  end: match.index + match[0].length,
});
const isFootnoteMark = (marker: Marker) => marker.text.startsWith("[^");

/** Reads the digits of any script. Unicode keeps each script's in a row, from zero to nine. */
function numberOf(digits: string): number {
  const plain = digits.replace(/\p{Nd}/gu, (digit) => {
    const code = digit.codePointAt(0) as number;
    let before = 0;
    while (/\p{Nd}/u.test(String.fromCodePoint(code - before - 1))) before++;
    return String(before % 10);
  });
  return Number(plain);
}

function numbersIn(marker: string): number[] {
  return [...marker.matchAll(CITED_RANGE)].flatMap(({ groups = {} }) => {
    const first = numberOf(groups.first ?? "");
    const last = groups.last ? numberOf(groups.last) : first;
    const length = Math.min(last - first + 1, 999);
    return Array.from({ length }, (_, step) => first + step);
  });
}

/** Returns the lines such as `[^1]: handbook.md`. A footnote that is a sentence does cite its source. */
function definitionsIn(answer: string): Range[] {
  const footnotes = [...answer.matchAll(FOOTNOTE_DEFINITION)].filter(
    ([line]) => !ENDS_AS_SENTENCE.test(line),
  );
  const lines = [...footnotes, ...answer.matchAll(LINK_DEFINITION)];
  return lines.map(rangeOf).sort((one, other) => one.start - other.start);
}

/** Returns the footnote marks inside quotations, and those on a word of a sentence that cites otherwise. */
function copiedMarks(answer: string, markers: Marker[]): Set<Marker> {
  const quotations = [...answer.matchAll(QUOTATION)].map(rangeOf);
  const copied = new Set<Marker>();
  let citesOtherwise = false;
  let nextStart = answer.length;
  for (const marker of markers.toReversed()) {
    if (SENTENCE_BREAK.test(answer.slice(marker.end, nextStart))) citesOtherwise = false;
    const isOnAWord = /[^\s\]]/.test(answer.charAt(marker.start - 1));
    if (!isFootnoteMark(marker)) citesOtherwise = true;
    else if (rangeAt(quotations, marker.start) || (isOnAWord && citesOtherwise)) copied.add(marker);
    nextStart = marker.start;
  }
  return copied;
}

/** Returns the markers outside code, without the footnote marks that were copied from a document. */
export function markersIn(answer: string): Marker[] {
  const definitions = definitionsIn(answer);
  const markers: Marker[] = [];
  for (const match of answer.matchAll(CODE_OR_MARKER)) {
    const { marker, bracketed } = match.groups ?? {};
    if (!marker || rangeAt(definitions, match.index)) continue;
    markers.push({ ...rangeOf(match), text: marker, numbers: numbersIn(bracketed ?? marker) });
  }
  const copied = copiedMarks(answer, markers);
  return markers.filter((marker) => !copied.has(marker));
}

/** While an answer streams, half a marker would show for a moment, and then turn into a button. */
export function withoutUnfinishedMarker(answer: string): string {
  return answer.replace(UNFINISHED_MARKER, "");
}

/*
 * Markdown would take some markers for links, footnotes or HTML. So each is replaced by a placeholder of the
 * same length, which holds the marker's index as a private-use character. Its `<` ends a bare address.
 */
const FIRST_INDEX = 0xe000;
const MAX_MARKERS = 0xf8ff - FIRST_INDEX;
export const PLACEHOLDER = /<([\ue000-\uf8ff])\ue000*>/g;

export function withPlaceholders(answer: string, markers: Marker[]): string {
  let replaced = "";
  let done = 0;
  markers.slice(0, MAX_MARKERS).forEach(({ start, end }, index) => {
    const name = String.fromCharCode(FIRST_INDEX + index).padEnd(end - start - 2, "\ue000");
    replaced += `${answer.slice(done, start)}<${name}>`;
    done = end;
  });
  return replaced + answer.slice(done);
}

export function markerOf(placeholder: string, markers: Marker[]): Marker | undefined {
  return markers[placeholder.charCodeAt(1) - FIRST_INDEX];
}
