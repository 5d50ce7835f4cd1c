/** A visitor's conversation. It is kept for the tab, so it goes on from page to page. */

import type { Got } from "~/api/client";
import { timeZone } from "~/api/timeZone";
import { eventsOf } from "~/runs/events";
import { answerOf, newStory, type Story, tell, waitOf } from "~/runs/story";
import { type KeptSource, sourcesToKeep } from "./sources";
import { words } from "./words";

/** `passage` is kept if the quote is from a table, since a row means little without its header. */
export type Citation = Pick<Got<"Citation">, "number" | "source_hash" | "title" | "quote"> & {
  passage?: string;
};
export type Turn = {
  question: string;
  answer: string;
  remark: string;
  /** Until the answer is over, all the sources that it may cite. */
  citations: Citation[];
  evidence?: Got<"Evidence">;
  /** The sources that the evidence points to. */
  sources?: KeptSource[];
  isOver: boolean;
  runId?: string;
  /** The event at which its run stopped to ask something. */
  pausedAt?: string;
};
type Kept = { conversation?: string; turns: Turn[] };

const secret = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(24)), (byte) => byte.toString(16).padStart(2, "0")).join(
    "",
  );
const takesAMessage = ({ kind, fields, approvers }: Got<"Approval">) =>
  kind === "question" || (kind === "form" && fields.length <= 1 && !approvers.length);

/** A browser may refuse a page its storage. */
function stored<Value>(storage: () => Storage, name: string, blank: Value) {
  const save = (value: Value) => {
    try {
      storage().setItem(name, JSON.stringify(value));
    } catch {}
  };
  try {
    return { value: (JSON.parse(storage().getItem(name) ?? "null") ?? blank) as Value, save };
  } catch {
    return { value: blank, save };
  }
}

function citableIn(story: Story): Citation[] {
  return [...story.sources.values()].map(({ number, source_hash, title, text, kind }) => ({
    number,
    source_hash,
    title,
    quote: kind === "passage" ? text : "",
  }));
}

function remarkOn(story: Story): string {
  const wait = waitOf(story);
  if (wait) return words.retrying.replace("{time}", new Date(wait.retryTime).toLocaleTimeString());
  return story.run?.status === "waiting" ? words.waiting : "";
}

function finish(turn: Turn, run: Got<"Run">, story: Story) {
  turn.citations = run.citations.map(({ number, source_hash, title, quote }) => {
    const passage = quote.includes("|") ? story.sources.get(number)?.text : undefined;
    return { number, source_hash, title, quote, passage };
  });
  if (run.status !== "succeeded") {
    turn.remark = run.status === "cancelled" ? words.stopped : words.failed;
    return;
  }
  // A greeting needs no badge, and the notice in place of a withheld answer speaks for itself.
  if (run.evidence?.verdict === "verified" || run.evidence?.verdict === "degraded") {
    turn.evidence = run.evidence;
    turn.sources = sourcesToKeep(story.sources.values(), run.evidence);
  }
}

export function newChat(url: string, key: string, onChange: () => void) {
  const name = `citewell-${key.slice(0, 12)}`;
  const visitor = stored(() => localStorage, name, secret());
  const kept = stored<Kept>(() => sessionStorage, name, { turns: [] });
  const { turns } = kept.value;
  const stopped = new WeakSet<Turn>(); // a run that has no id yet is cancelled when it gets one
  let following = new AbortController();

  function changed() {
    kept.save(kept.value);
    onChange();
  }

  async function send(path: string, options: RequestInit) {
    const headers = { ...options.headers, Authorization: `Bearer ${key}`, "Citewell-Visitor": visitor.value };
    const response = await fetch(url + path, { ...options, headers, credentials: "omit" });
    if (response.ok) return response;
    throw Object.assign(new Error(await response.text()), { code: response.status });
  }

  async function follow(turn: Turn, runId: string) {
    const [story, before] = [newStory(), turns[turns.indexOf(turn) - 1]];
    following = new AbortController();
    for await (const event of eventsOf(
      send,
      runId,
      following.signal,
      before?.runId === runId ? before.pausedAt : "",
    )) {
      tell(story, event);
      const run = story.run;
      turn.answer = answerOf(story);
      turn.remark = remarkOn(story);
      const asked = event.type === "run_waiting" && event.run_waiting.approvals.find(takesAMessage);
      if (asked) {
        const choices = asked.choices.map((choice) => `- ${choice}`).join("\n");
        Object.assign(turn, {
          answer: [turn.answer, asked.prompt, choices].join("\n\n"),
          remark: "",
          citations: [],
          pausedAt: event.id,
        });
        return following.abort();
      }
      if (event.type === "sources") turn.citations = citableIn(story);
      if (story.isOver && run) finish(turn, run, story);
      onChange();
    }
  }

  async function carryOut(turn: Turn) {
    try {
      if (!turn.runId) {
        const body = JSON.stringify({
          question: turn.question,
          conversation_id: kept.value.conversation,
          time_zone: timeZone,
        });
        const run: Got<"Run"> = await (await send("/api/v1/runs", { method: "POST", body })).json();
        turn.runId = run.id;
        if (stopped.has(turn)) cancel(run.id);
        if (!turns.includes(turn)) return; // a new conversation has begun
        kept.value.conversation = run.conversation_id ?? undefined;
        changed();
      }
      await follow(turn, turn.runId);
    } catch (error) {
      const { code } = error as { code?: number };
      console.error("Citewell:", error); // for whoever set it up
      turn.remark = code === 429 ? words.busy : words.failed;
      turn.citations = [];
      if (code === 404) kept.value.conversation = undefined; // it has expired
    }
    turn.isOver = true;
    changed();
  }

  const current = () => turns.find((turn) => !turn.isOver);

  function cancel(runId: string) {
    send(`/api/v1/runs/${runId}:cancel`, { method: "POST" }).catch(() => following.abort());
  }

  function stop() {
    const turn = current();
    if (turn?.runId) cancel(turn.runId);
    else if (turn) stopped.add(turn);
  }

  const unfinished = current();
  if (unfinished) carryOut(unfinished);
  return {
    turns,
    stop,
    isBusy: () => Boolean(current()),
    ask(question: string) {
      const turn = { question, answer: "", remark: "", citations: [], isOver: false };
      visitor.save(visitor.value);
      turns.push(turn);
      onChange();
      carryOut(turn);
    },
    restart() {
      stop();
      following.abort();
      turns.length = 0;
      kept.value.conversation = undefined;
      changed();
    },
  };
}
