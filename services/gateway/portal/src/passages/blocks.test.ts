import fc from "fast-check";
import { expect, test } from "vitest";
import { blocksOf, gridOf, type Table, unescaped } from "./blocks";

const cell = fc.string({ unit: fc.constantFrom(..."a1|\\-:#*é ") }).map((text) => text.trim());
const grids = fc
  .integer({ min: 1, max: 5 })
  .chain((width) => fc.array(fc.array(cell, { minLength: width, maxLength: width }), { minLength: 1 }));
const line = (cells: string[]) => `| ${cells.map((each) => each.replaceAll("|", "\\|")).join(" | ")} |`;

test("each cell of a table comes back in its column, and knows its place in the text", () => {
  fc.assert(
    fc.property(grids, ([header = [], ...rows]) => {
      const text = ["In € million\n", line(header), line(header.map(() => "-")), ...rows.map(line)].join(
        "\n",
      );
      const [caption, table] = blocksOf(text, true);
      expect(caption).toEqual({ kind: "text", text: "In € million", start: 0 });
      const grid = gridOf(table as Table);
      expect(grid.map((row) => row.map((each) => unescaped(each.text)))).toEqual([header, ...rows]);
      for (const each of grid.flat()) expect(text.startsWith(each.text, each.start)).toBe(true);
    }),
    { seed: 1 },
  );
});

test("numbering, footnotes and ticks stay as they are written", () => {
  const text = "5. Five\n8.1 Pay is 150[^2] of 10^6\n- [x] ~~45~~ *50*\n\n[^2]: gross";
  expect(blocksOf(text, true)).toEqual([{ kind: "text", text, start: 0 }]);
});

test("a comment in code is no heading", () => {
  expect(blocksOf("# Setup", true)).toEqual([{ kind: "heading", level: 1, text: "Setup", start: 2 }]);
  expect(blocksOf("# Setup", false).map(({ kind }) => kind)).toEqual(["text"]);
  expect(blocksOf("```\n# Setup\n```", true).map(({ kind }) => kind)).toEqual(["text"]);
});
