import { expect, test } from "vitest";
import { needsReview } from "./review";

const git = { name: "git", type: "object", fields: [{ name: "url" }, { name: "token", type: "secret" }] };
const fields = [
  { name: "description" },
  { name: "secret", type: "signing" },
  { name: "", type: "choice", fields: [git] },
];
const seen = { description: "", readers: ["group:finance", "group:legal"], editors: [], role: "member" };

test.each([
  [{ description: "New" }, { paused: true }, false],
  [{ git: { url: "https://example.com", token: null } }, { paused: true }, false],
  [{ readers: ["group:legal"] }, { paused: true }, false],
  [{ description: "New" }, { readers: [] }, false],
  [{ secret: "hush" }, { paused: true }, true],
  [{ git: { token: "hush" } }, { paused: true }, true],
  [{ readers: ["everyone"] }, { paused: true }, true],
  [{ editors: ["group:legal"] }, { paused: true }, true],
  [{ role: "admin" }, { paused: true }, true],
  [{ description: "New" }, { readers: ["everyone"] }, true],
])("saving %j onto %j needs a review: %s", (changes, theirs, expected) => {
  expect(needsReview(fields, seen, changes, { ...seen, ...theirs })).toBe(expected);
});
