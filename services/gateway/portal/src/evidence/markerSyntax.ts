/**
 * The forms in which models write markers. They follow `citewell_common/markers.py`, and both are tested on
 * `tests/support/markers.json`.
 */
const { raw } = String;

let groups = 0;

/**
 * Matches without ever giving anything back, or a long list that isn't closed would take exponential time.
 * JavaScript has no atomic groups. Each use needs a name of its own, so the patterns around it are functions.
 */
function atomic(pattern: string): string {
  const name = `atomic${groups++}`;
  return raw`(?=(?<${name}>${pattern}))\k<${name}>`;
}

const anyOf = (...patterns: string[]) => `(?:${patterns.join("|")})`;

const SOURCE_WORD = anyOf(
  "sources?|doc(?:ument[eo]?)?s?|quellen?|dokumente?|fuentes?|font(?:es?|i)|bron(?:nen)?|źródło",
  "passages?|источники?|来源|來源|资料|資料|文档|出典|ソース|출처",
);
/** Prose has these in parentheses too, as in "the ticket (ID: 12)". So they count only in brackets. */
const OTHER_WORD = "id|src|cite|citations?|ref(?:erence)?s?|context|chunks?|webpage|引用|参考";
const LABEL = `(?:${anyOf(SOURCE_WORD, OTHER_WORD)}(?:[ _]id)? ?[:：._#-]? ?#?)`;
const DIGIT = raw`\p{Nd}`;
/** No source has the number 0, so `[0, 1]` is an interval. */
const NUMBER = `(?![0０])${DIGIT}{1,3}(?!${DIGIT})`;
const DASH = " ?[-–—~～] ?";
const PLACE = raw`\d[\d.]*(?:${DASH}L?\d[\d.]*)?`;
const PLACE_WORD =
  "(?:pg?|page|s|seite|pág|página|sec|section|ch|chapter|para|paragraph|l|line|row|slide|§|¶)";
const NO_BRACKET = raw`[^\[\]【】［］\n]`;
/** A place within a source. Its numbers are not those of other sources. */
const LOCATOR = anyOf(
  raw`(?::\d{1,3})?†${NO_BRACKET}{0,200}`,
  raw`[,，:]? ?(?:pp\.?|pages|lines) ?${PLACE}(?:, ?${PLACE})*`,
  raw`[,，:]? ?${PLACE_WORD}\.? ?${PLACE}`,
  `[,，:]? ?第 ?${PLACE} ?[页頁章节条]`,
);
const SEPARATOR = anyOf(" ?[,;，；、&和] ?(?:and )?", " (?:and|und|et|y) ");
const TITLE = `(?:[:：,，]| [-–—|])${NO_BRACKET}{1,100}`;

const locators = () => atomic(`${LOCATOR}*`);
const item = () => raw`\^?${LABEL}?${NUMBER}(?:${DASH}${NUMBER})?${locators()}`;
const list = () => item() + atomic(`(?:${SEPARATOR}${item()})*`);
const content = () =>
  raw` ?${anyOf(`(?=${LABEL})${list()}(?:${TITLE})?`, list(), `${LABEL}?0${locators()}`)}\^? ?`;
const bracketed = () =>
  anyOf(raw`\[\[${content()}\]\]`, raw`\\?\[${content()}\\?\]`, `[【［〔]${content()}[】］〕]`);

const LINK_TARGET = raw`\((?:https?://|[#/]|[\w%./-]{1,200}\.[a-z]{2,4}\b)[^\s()]{0,500}\)`;
const NOT_MATHEMATICS = "(?<![=∈] ?|the interval |in the range )";
const MARKER = anyOf(
  raw`(?<bracketed>(?:${NOT_MATHEMATICS}|(?!\[\d+,))${bracketed()})(?:${LINK_TARGET})?`,
  `[(（](?:see )?(?=${SOURCE_WORD})${list()}[)）]`,
  `<sup>${atomic(`${bracketed()}+`)}</sup>`,
);

const TICK = "`";
const FENCE = raw`(?<fence>${TICK}{3,}(?=[^${TICK}\n]*$)|~{3,}(?!~))`;
const CODE_BLOCK = raw`^[ \t]*${FENCE}[^]*?(?:^[ \t]*\k<fence>[${TICK}~]*[ \t\r]*$|(?![^]))`;
const INLINE_CODE = raw`(?<!${TICK})(?<ticks>${TICK}{1,2})(?!${TICK})[^\n]*?(?<!${TICK})\k<ticks>(?!${TICK})`;

export const CODE_OR_MARKER = new RegExp(
  anyOf(CODE_BLOCK, INLINE_CODE, raw`(?=[\[\\【［〔(（<])(?<marker>${MARKER})`),
  "gimu",
);

const NEXT_ITEM = raw` ?(?:and )?\^?${LABEL}?${DIGIT}{1,3}(?!${DIGIT})`;
const TITLE_TO_SKIP = raw`(?:[:：]| [-–—|]|[,，](?!${NEXT_ITEM}))[^\]】］]*`;
export const CITED_RANGE = new RegExp(
  `(?<first>${DIGIT}+)(?:${DASH}(?<last>${DIGIT}+))?${LOCATOR}*(?:${TITLE_TO_SKIP})?`,
  "giu",
);
