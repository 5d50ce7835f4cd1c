import fc from "fast-check";
import { expect, test } from "vitest";
import { rebase } from "./merging";

const everyone = ["a", "b", "c", "d"];
const names = fc.subarray(everyone);

test("in a list of names, whatever either person added or removed holds", () => {
  const property = fc.property(names, names, names, (base, mine, theirs) => {
    const { readers } = rebase({ readers: mine }, { readers: base }, { readers: theirs });
    for (const name of everyone) {
      const decider = mine.includes(name) === base.includes(name) ? theirs : mine;
      expect(readers.includes(name)).toBe(decider.includes(name));
    }
  });
  fc.assert(property, { seed: 1 });
});
