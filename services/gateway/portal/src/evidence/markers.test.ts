import { expect, test } from "vitest";
import cases from "../../../../../tests/support/markers.json";
import { markersIn, withoutUnfinishedMarker } from "./markers";

test.each(cases)("the markers of $text are read as the server reads them", ({ text, markers, numbers }) => {
  const found = markersIn(text);
  expect(found.map(({ start, end }) => text.slice(start, end))).toEqual(markers);
  expect(found.flatMap((marker) => marker.numbers)).toEqual(numbers);
});

test.each(["†", ", pp. 1, 2", ", 1", " p. 1.1"])(
  "a long list of %s that is never closed is no marker",
  (part) => {
    expect(markersIn(`So [1${part.repeat(2000)}`)).toEqual([]);
  },
);

test.each([
  ["It is so 【1†L1-", "It is so"],
  ["It is so [", "It is so"],
  ["It is so [^1", "It is so"],
  ["It is so [Source 1", "It is so"],
  ["It is so [1]", "It is so [1]"],
  ["See [the handbook", "See [the handbook"],
])("while it streams, %s is shown as %s", (text, shown) => {
  expect(withoutUnfinishedMarker(text)).toBe(shown);
});
