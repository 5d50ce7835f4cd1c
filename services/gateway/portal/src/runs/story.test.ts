import { expect, test } from "vitest";
import { answerOf, lightsOf, newStory, requestsOf, tell, waitOf } from "./story";

function told(...events) {
  const story = newStory();
  for (const [type, step, payload, node] of events) tell(story, { type, step, node, [type]: payload });
  return story;
}
const visit = (step, node) => ["step_started", step, { kind: "node" }, node];

test("a retried step loses only its own part of the answer", () => {
  const story = told(
    visit(1, "a"),
    ["answer_delta", 1, { text: "One. " }],
    visit(2, "b"),
    ["answer_delta", 2, { text: "Tw" }],
    ["answer_reset", 2, {}],
    ["answer_delta", 2, { text: "Two." }],
  );
  expect(answerOf(story)).toBe("One. Two.");
});

test("a wait is shown through the next try, until that gives something", () => {
  const failed = ["step_failed", 2, { will_retry: true, error: "busy", retry_time: "2030-01-01T00:00:00Z" }];
  const tried = [failed, ["step_started", 2, { kind: "model" }], ["sources", 2, { sources: [] }]];
  expect(waitOf(told(...tried))).toEqual({ cause: "busy", retryTime: "2030-01-01T00:00:00Z" });
  expect(waitOf(told(...tried, ["step_finished", 3, {}]))).toBeDefined();
  expect(waitOf(told(...tried, ["answer_delta", 2, { text: "It" }]))).toBeUndefined();
  expect(waitOf(told(failed, ["step_cancelled", 2, {}]))).toBeUndefined();
});

test("only nodes that were reached are lit, by their busiest visit", () => {
  const lights = lightsOf(told(visit(1, "a"), visit(2, "a"), ["step_finished", 2, { exit: "yes" }]));
  expect([...lights]).toEqual([["a", { status: "running", exits: ["yes"], visits: 2, step: 2 }]]);
});

test("the end of a run ends its steps and their requests", () => {
  const asked = [visit(1, "a"), ["approval_requested", 1, { id: "x", step: 1, status: "pending" }]];
  expect(requestsOf(told(...asked))).toHaveLength(1);
  const story = told(...asked, ["run_finished", 0, { status: "cancelled" }]);
  expect([requestsOf(story), lightsOf(story).get("a").status]).toEqual([[], "cancelled"]);
});

test("an event of a newer server is passed over", () => {
  expect(told(["new_kind", 1, {}])).toEqual(newStory());
});
