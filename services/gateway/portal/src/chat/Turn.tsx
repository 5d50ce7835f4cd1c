import { useQuery, useQueryClient } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Activity, Paperclip, RotateCcw, Square, ThumbsDown, ThumbsUp } from "lucide-react";
import { useEffect, useState } from "react";
import { api, type Got, reply, type Schemas, useAction } from "~/api/client";
import type { Cited } from "~/evidence/targets";
import { Fields } from "~/forms/Fields";
import { Answer } from "~/runs/Answer";
import { useStory } from "~/runs/useStory";
import { t } from "~/text";
import { CopyButton, IconButton } from "~/ui/controls";
import { FormDialog } from "~/ui/Dialog";
import { Problem } from "~/ui/Problem";
import { ScopeLabel } from "./Scope";

type Props = {
  turn: Got<"Turn">;
  /** Absent if the conversation is someone else's. */
  run?: Got<"Run">;
  isLatest: boolean;
  onRetry: () => void;
  onStop: () => void;
  onCite: (cited: Cited) => void;
};

export function Turn({ turn, run, isLatest, onRetry, onStop, onCite }: Props) {
  const queries = useQueryClient();
  const isOpen = run?.status === "running" || run?.status === "waiting";
  // Earlier answers need no events, but what was written of a stopped one is only there.
  const needsEvents = isLatest || isOpen || run?.status === "cancelled";
  // One that has been followed stays as it is.
  const [isFollowed, setFollowed] = useState(false);
  if (needsEvents && !isFollowed) setFollowed(true);
  const { story, error } = useStory(isFollowed ? turn.run_id : undefined);
  const isBehind = Boolean(story?.run && run && story.run.status !== run.status);
  useEffect(() => {
    if (isBehind)
      for (const list of ["runs", "turns", "approvals"]) queries.invalidateQueries({ queryKey: [list] });
  }, [isBehind, queries]);
  const known = {
    ...run,
    id: turn.run_id,
    output: turn.answer ?? "",
    citations: turn.citations,
    evidence: turn.evidence,
  };
  return (
    <article className="flex flex-col gap-4">
      <div className="flex max-w-[85%] flex-col items-end gap-1.5 self-end">
        <p className="whitespace-pre-wrap rounded-2xl bg-tint px-4 py-2 text-[15px] leading-6 wrap-anywhere">
          {turn.question}
        </p>
        {run && turn.attachments.map((id) => <Attached key={id} id={id} />)}
        {run && run.paths.length > 0 && (
          <p className="text-xs text-dim">
            <ScopeLabel paths={run.paths} />
          </p>
        )}
      </div>
      <div className="flex flex-col gap-2">
        <Answer run={known} story={story} onCite={onCite} />
        <Problem error={error} />
        {run && run.status !== "running" && (
          <div className="-ml-2 flex">
            {turn.answer && <CopyButton text={turn.answer} />}
            {isOpen ? (
              <IconButton icon={Square} label={t("chat.stop")} onClick={onStop} />
            ) : (
              <IconButton icon={RotateCcw} label={t("chat.retry")} onClick={onRetry} />
            )}
            {turn.answer && <Feedback run={run} />}
            <Link
              to="/runs/$id"
              params={{ id: run.id }}
              className="btn quiet"
              aria-label={t("run.open")}
              title={t("run.open")}
            >
              <Activity />
            </Link>
          </div>
        )}
      </div>
    </article>
  );
}

function Attached({ id }: { id: string }) {
  const { data } = useQuery({
    queryKey: ["attachment", id],
    queryFn: () => reply(api.GET("/api/v1/attachments/{id}", { params: { path: { id } } })),
    staleTime: Number.POSITIVE_INFINITY,
  });
  return (
    data && (
      <a
        href={`/api/v1/attachments/${id}/content`}
        download
        className="flex items-center gap-1.5 text-xs text-dim hover:underline"
      >
        <Paperclip /> {data.name}
      </a>
    )
  );
}

function Feedback({ run }: { run: Got<"Run"> }) {
  const [complaint, setComplaint] = useState<Schemas["Feedback"]>();
  const rating = run.feedback?.rating;
  const send = (body: Schemas["Feedback"]) =>
    api.POST("/api/v1/runs/{id}:rate", { params: { path: { id: run.id } }, body });
  const rate = useAction(send);
  return (
    <>
      <IconButton
        icon={ThumbsUp}
        label={t("chat.good")}
        aria-pressed={rating === "good"}
        onClick={() => rate.mutate(rating === "good" ? {} : { rating: "good" })}
      />
      <IconButton
        icon={ThumbsDown}
        label={t("chat.bad")}
        aria-pressed={rating === "bad"}
        onClick={() => (rating === "bad" ? rate.mutate({}) : setComplaint({ rating: "bad" }))}
      />
      <Problem error={rate.error} />
      {complaint && (
        <FormDialog
          title={t("chat.complaint")}
          submit={t("chat.send")}
          act={() => send(complaint)}
          onClose={() => setComplaint(undefined)}
        >
          <Fields
            fields={[
              { name: "comment", type: "area" },
              { name: "shared", type: "switch" },
            ]}
            values={complaint}
            onChange={setComplaint}
          />
        </FormDialog>
      )}
    </>
  );
}
