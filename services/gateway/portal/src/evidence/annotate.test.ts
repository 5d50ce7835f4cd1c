import fc from "fast-check";
import { expect, test } from "vitest";
import cases from "../../../../../tests/support/markers.json";
import { t } from "../text";
import { annotate } from "./annotate";
import { statementsOf } from "./statements";

const BLANK = { verdict: "degraded", statements: [], supports: [], findings: [], calculations: [] };

/** Finds words in a text, and counts in code points as the API does. */
function placeOf(text, words) {
  const start = [...text.slice(0, text.indexOf(words))].length;
  return { start, end: start + [...words].length };
}

const elementsOf = (node) => [node, ...(node.children ?? []).flatMap(elementsOf)];
const textOf = (node) => node.value ?? node.children.map(textOf).join("");
const withClass = (root, name) =>
  elementsOf(root).filter((node) => node.properties?.className?.includes(name));

/** Writes a tree briefly, with each span named by its classes. */
function outline(node) {
  if (node.type === "text") return node.value.replaceAll("\n", "");
  const inner = node.children.map(outline).join("");
  if (node.type === "root" || ["p", "table", "thead", "tbody"].includes(node.tagName)) return inner;
  return `${node.properties.className?.[0] ?? node.tagName}(${inner})`;
}

function shown(text, evidence, citable = [1, 2]) {
  return annotate({ text, citable: new Set(citable), evidence: { ...BLANK, ...evidence } }, t);
}

test.each([
  ["😀 Yes. It is 𝟚 so. No.", "It is 𝟚 so.", "😀 Yes. statement(It is 𝟚 so.sign()) No."],
  ["It is **so** [1]. No.", "It is **so** [1].", "statement(It is strong(so)citation(1).sign()) No."],
  ["**Yes. It is** so.", "It is** so.", "strong(Yes. statement(It is))statement( so.sign())"],
  [
    "See [it](https://a.example) `now`.",
    "See [it](https://a.example) `now`.",
    "statement(See a(it) code(now).sign())",
  ],
  ["- One\n- Two\n  more", "- Two\n  more", "ul(li(One)li(statement(Twomoresign())))"],
  ["a\\_b &euro;. So 1\\.5.", "So 1\\.5.", "a_b €. statement(So 1.5.sign())"],
  ["见www.a.example。是的。", "是的。", "见www.a.example。statement(是的。sign())"],
  ["|A|B|\n|-|-|\n| x | y |", "| x | y |", "tr(th(A)th(B))tr(td(statement(x))td(statement(ysign())))"],
])("in %j, a doubtful statement is marked where it stands", (text, words, expected) => {
  const statements = [{ ...placeOf(text, words), status: "unsupported" }];
  expect(outline(shown(text, { statements }))).toBe(expected);
});

test("numbers and findings lie within their statement, and no button within a link", () => {
  const text = "It is 28, 31 or 59 【1】, see [28 days](https://a.example).";
  const root = shown(text, {
    statements: [{ ...placeOf(text, text), status: "supported" }],
    supports: [placeOf(text, "28"), placeOf(text, "28 days")],
    calculations: [placeOf(text, "59")],
    findings: [
      { ...placeOf(text, "31"), code: "unsupported_number" },
      { ...placeOf(text, text), code: "unsupported_statement" },
    ],
  });
  expect(outline(root)).toBe(
    "statement(It is figure(28), mark(31) or figure(59)citation(1), see a(28 days).)",
  );
});

test("each outcome has its own sign, and the notice for a withheld answer has none", () => {
  const statements = [
    { start: 0, end: 2, status: "supported", method: "match" },
    { start: 3, end: 5, status: "unsupported", method: "judge" },
    { start: 6, end: 8, status: "contradicted", method: "figures" },
    { start: 9, end: 11, status: "unsupported", method: "none" },
  ];
  const signs = (verdict) => withClass(shown("A. B. C. D.", { statements, verdict }), "sign");
  expect(signs("degraded").map(({ properties }) => properties.ariaLabel)).toEqual([
    "Not found in the sources",
    "A source says otherwise",
    "Could not be checked",
  ]);
  expect(signs("withheld")).toEqual([]);
});

test.each(cases)("the markers of $text become buttons", ({ text, numbers }) => {
  const root = shown(text, {}, numbers);
  expect(withClass(root, "citation").map(textOf).map(Number)).toEqual(numbers);
  expect(textOf(root)).not.toMatch(/[\ue000-\uf8ff]/);
});

test.each([
  ["So [9] and [1, 9].", "So [9] and [1, 9]."],
  ["At https://a.example/b[1].", "At a(https://a.example/b)citation(1)."],
  ["[See [1] here](https://a.example)", "a(See [1] here)"],
  ["**So [1]** and **so.**【2】", "strong(Socitation(1)) and strong(so.)citation(2)"],
  ["<b>So</b> ![a [1]](https://a.example/b.png)", "<b>So</b> picture(a [1])"],
])("%s is shown as %s", (text, expected) => {
  expect(outline(shown(text, {}))).toBe(expected);
});

test("a statement's words are listed without Markdown and markers", () => {
  const text = "**Yes. It is** so 【1†L1】.\n\n|A|B|\n|-|-|\n| x | *y* z [2] |";
  const statements = ["It is** so 【1†L1】.", "| x | *y* z [2] |"].map((words) => placeOf(text, words));
  const listed = statementsOf(text, { ...BLANK, statements });
  expect(listed.map((statement) => statement.text)).toEqual(["It is so.", "x · y z"]);
});

test("wherever spans lie, they change no text and give a statement one sign at most", () => {
  const parts = [
    "word",
    " ",
    "😀",
    "**",
    "`",
    "\n",
    "\n\n",
    "- ",
    "> ",
    "|",
    "\\*",
    "&amp;",
    "[1]",
    "[a](#b)",
  ];
  const texts = fc
    .array(fc.constantFrom(...parts), { maxLength: 30, size: "max" })
    .map((all) => all.join(""));
  const spans = fc.array(fc.record({ start: fc.nat(60), end: fc.nat(90) }), { maxLength: 4 });
  const property = fc.property(texts, spans, spans, (text, statements, supports) => {
    const root = shown(text, { statements, supports });
    expect(textOf(root)).toBe(textOf(shown(text, {})));
    expect(withClass(root, "sign").length).toBeLessThanOrEqual(statements.length);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
