/** Turns a run's events into what is shown of it: in the chat, on the canvas and on the run's page. */
import type { Got } from "~/api/client";

export type RunEvent = Got<"RunEvent">;
export type StepStatus = "running" | "waiting" | "succeeded" | "failed" | "cancelled";

export type StoryStep = {
  number: number;
  kind: string;
  parent: number;
  /** A node's id, or a tool's name. */
  name: string;
  status: StepStatus;
  input: string;
  result: string;
  reasoning: string;
  /** What its code has printed. */
  printed: string;
  /** What it adds to the answer. */
  answer: string;
  exit?: string;
  sources: number;
};

/** A step that has failed and will be tried again. A widget's visitor gets no cause. */
export type Wait = { cause: string; retryTime: string };

export type Story = {
  run?: Got<"Run">;
  isOver: boolean;
  /** Grows with each event that the server has stored. */
  version: number;
  steps: Map<number, StoryStep>;
  plan: Got<"PlanItem">[];
  sources: Map<number, Got<"Source">>;
  approvals: Map<string, Got<"Approval">>;
  notices: string[];
  /** By the step's number. */
  waits: Map<number, Wait>;
  artifacts: Map<string, Got<"Artifact">>;
};

export function newStory(): Story {
  return {
    isOver: false,
    version: 0,
    steps: new Map(),
    plan: [],
    sources: new Map(),
    approvals: new Map(),
    notices: [],
    waits: new Map(),
    artifacts: new Map(),
  };
}

/** Changes the story in place, since a run may have a hundred thousand events. */
export function tell(story: Story, event: RunEvent): void {
  if (event.create_time) story.version += 1;
  if (event.step) tellStep(story, event);
  tellWaits(story.waits, event);
  switch (event.type) {
    case "run_started":
    case "run_waiting":
      story.run = event[event.type];
      break;
    case "run_finished":
      end(story, event.run_finished);
      break;
    case "sources":
      for (const source of event.sources.sources) story.sources.set(source.number, source);
      break;
    case "research_plan":
    case "plan_updated":
      story.plan = event[event.type].items;
      break;
    case "research_progress":
      story.plan = story.plan.map((item) =>
        item.number === event.research_progress.number
          ? { ...item, status: event.research_progress.status }
          : item,
      );
      break;
    case "approval_requested":
    case "approval_updated":
    case "approval_decided":
      story.approvals.set(event[event.type].id, event[event.type]);
      if (story.run && event.type === "approval_decided") story.run = { ...story.run, status: "running" };
      break;
    case "notice":
      // Each try of a step repeats its notices.
      if (!story.notices.includes(event.notice.message)) story.notices.push(event.notice.message);
      break;
    case "artifacts_created":
      for (const artifact of event.artifacts_created.artifacts) story.artifacts.set(artifact.name, artifact);
  }
}

/** Each try of a model sends these before it is known to work. */
const BEFORE_A_RESULT = ["step_started", "sources", "notice", "answer_reset"];

function tellWaits(waits: Map<number, Wait>, event: RunEvent): void {
  if (event.type === "step_failed" && event.step_failed.retry_time) {
    waits.set(event.step, { cause: event.step_failed.error, retryTime: event.step_failed.retry_time });
  } else if (event.type === "run_finished") {
    waits.clear();
  } else if (event.type === "step_started" || event.type === "tool_called") {
    // A node has no event of its own when it goes on to start a part.
    const now = Date.parse(event.create_time ?? "");
    for (const [step, wait] of waits) {
      if (step < event.step && event.attempt <= 1 && Date.parse(wait.retryTime) <= now) waits.delete(step);
    }
  } else if (!BEFORE_A_RESULT.includes(event.type)) {
    waits.delete(event.step);
  }
}

/** The wait that ends first. */
export function waitOf(story: Story): Wait | undefined {
  return [...story.waits.values()].sort((a, b) => Date.parse(a.retryTime) - Date.parse(b.retryTime))[0];
}

function tellStep(story: Story, event: RunEvent): void {
  const blank = { input: "", result: "", reasoning: "", printed: "", answer: "", sources: 0 };
  const known = story.steps.get(event.step);
  const put = (change: Partial<StoryStep>) => known && story.steps.set(event.step, { ...known, ...change });
  const begun = { ...blank, number: event.step, status: "running" as const };
  switch (event.type) {
    case "step_started":
      story.steps.set(event.step, { ...begun, ...event.step_started, name: event.node ?? "" });
      break;
    case "tool_called":
      story.steps.set(event.step, {
        ...begun,
        ...event.tool_called,
        kind: "tool",
        input: event.tool_called.arguments,
      });
      break;
    case "answer_delta":
      put({ answer: known?.answer + event.answer_delta.text });
      break;
    case "answer_reset":
      put({ answer: "" });
      break;
    case "reasoning_delta":
      put({ reasoning: known?.reasoning + event.reasoning_delta.text });
      break;
    case "code_output":
      put({ printed: known?.printed + event.code_output.text });
      break;
    case "sources":
      put({ sources: event.sources.sources.length });
      break;
    case "approval_requested":
      put({ status: "waiting" });
      break;
    case "approval_decided":
      put({ status: "running" });
      break;
    case "step_finished":
      put({ status: "succeeded", result: event.step_finished.text, exit: event.step_finished.exit });
      break;
    case "tool_finished":
      put({
        status: event.tool_finished.failed ? "failed" : "succeeded",
        result: event.tool_finished.result,
      });
      break;
    case "step_failed": {
      const { will_retry, error, exit } = event.step_failed;
      put({ status: will_retry ? "running" : "failed", result: error, exit: exit || undefined });
      break;
    }
    case "step_cancelled":
      put({ status: "cancelled" });
  }
}

function end(story: Story, run: Got<"Run">): void {
  Object.assign(story, { run, isOver: true });
  story.plan = story.plan.map((item) =>
    item.status === "running" ? { ...item, status: "cancelled" } : item,
  );
  for (const step of story.steps.values()) {
    if (step.status === "running" || step.status === "waiting")
      story.steps.set(step.number, { ...step, status: "cancelled" });
  }
}

export function answerOf(story: Story): string {
  if (story.run?.status === "succeeded") return story.run.output;
  return [...story.steps.values()].map((step) => step.answer).join("");
}

/** Those of a step that was cancelled never get a decision. */
export function requestsOf(story: Story): Got<"Approval">[] {
  return [...story.approvals.values()].filter(
    (each) => each.status !== "pending" || story.steps.get(each.step)?.status === "waiting",
  );
}

export type NodeLight = { status: StepStatus; exits: string[]; visits: number; step: number };

/** By the id of each node that the run has reached. A node that is visited many times shows its busiest visit. */
export function lightsOf(story: Story): Map<string, NodeLight> {
  const lights = new Map<string, NodeLight>();
  for (const { kind, name, status, exit, number } of story.steps.values()) {
    if (kind !== "node") continue;
    const earlier = lights.get(name);
    const isBusy = earlier?.status === "running" || earlier?.status === "waiting";
    const exits = [...new Set([...(earlier?.exits ?? []), ...(exit === undefined ? [] : [exit])])];
    lights.set(name, {
      status: isBusy ? earlier.status : status,
      exits,
      visits: (earlier?.visits ?? 0) + 1,
      step: number,
    });
  }
  return lights;
}
