import { expect, test } from "vitest";
import { t } from "../text";
import { summaryOf } from "./summary";

const STATEMENTS = {
  "+": { status: "supported", method: "match" },
  "?": { status: "unsupported", method: "entailment" },
  x: { status: "contradicted", method: "figures" },
  "-": { status: "unsupported", method: "none" },
};
const ALL_MATCH = "Not verified. 2 of 2 statements match the sources";

test.each([
  ["verified", "+", [], "The statement matches the sources"],
  ["verified", "++", [], "2 of 2 statements match the sources"],
  ["degraded", "x", [], "The statement doesn't match the sources"],
  ["degraded", "+?x", [], "1 of 3 statements matches the sources"],
  ["degraded", "??", [], "0 of 2 statements match the sources"],
  ["degraded", "++?-", [], "2 of 4 statements match the sources; 1 could not be checked"],
  ["degraded", "-", [], "The statement could not be checked"],
  ["degraded", "--", [], "The 2 statements could not be checked"],
  ["degraded", "++", ["nothing_cited"], `${ALL_MATCH}, but no source is cited`],
  ["degraded", "++", ["unknown_source"], `${ALL_MATCH}, but a citation leads nowhere`],
  ["degraded", "++", ["judge_failed"], `${ALL_MATCH}, but the judge failed`],
  ["degraded", "++", ["from_a_newer_server"], `${ALL_MATCH}, but another check failed`],
  ["withheld", "++", [], "Withheld"],
  ["not_applicable", "", [], "Nothing to check"],
  ["verified", "", [], "Verified"],
  ["degraded", "", [], "Not verified"],
])("a %s answer with the statements %j and findings %j reads: %s", (verdict, signs, codes, expected) => {
  const statements = [...signs].map((sign) => STATEMENTS[sign]);
  const findings = codes.map((code) => ({ code }));
  expect(summaryOf({ verdict, statements, findings }, t)).toBe(expected);
});

test("statements that are not listed count too", () => {
  const unlisted_statements = { supported: 20, doubtful: 3, unchecked: 2 };
  const evidence = { verdict: "degraded", statements: [STATEMENTS["-"]], findings: [], unlisted_statements };
  expect(summaryOf(evidence, t)).toBe("20 of 26 statements match the sources; 3 could not be checked");
});
