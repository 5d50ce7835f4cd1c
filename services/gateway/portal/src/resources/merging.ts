/** Compares and merges two people's changes to one resource. */
import type { Values } from "~/forms/fields";

const isNames = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((each) => typeof each === "string");

export const changedBetween = (before: Values, after: Values) =>
  Object.keys({ ...before, ...after }).filter(
    (name) => JSON.stringify(before[name]) !== JSON.stringify(after[name]),
  );

/**
 * Moves changes that were made to `base` onto `theirs`. In a list of names, both people's additions and
 * removals hold, so that adding a reader can't bring back one whom the other has removed.
 */
export function rebase(changes: Values, base: Values, theirs: Values): Values {
  const rebased = Object.entries(changes).map(([name, mine]) => {
    const before = base[name];
    const stored = theirs[name];
    if (!(isNames(mine) && isNames(before) && isNames(stored))) return [name, mine];
    const kept = stored.filter((each) => mine.includes(each) || !before.includes(each));
    const added = mine.filter((each) => !before.includes(each));
    return [name, [...new Set([...kept, ...added])]];
  });
  return Object.fromEntries(rebased);
}
