import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Link, useNavigate, useParams } from "@tanstack/react-router";
import { History, Square } from "lucide-react";
import { useState } from "react";
import { api, type Got, reply, useAction } from "~/api/client";
import { useMe } from "~/api/me";
import { WithSource } from "~/chat/SourcePanel";
import { AddToTests } from "~/evaluation/AddToTests";
import type { Cited } from "~/evidence/targets";
import { VersionBadge } from "~/publishing/VersionBadge";
import { t } from "~/text";
import { cost, duration, number, subject, time } from "~/text/format";
import { Button, Status, Value } from "~/ui/controls";
import { DeleteButton } from "~/ui/Dialog";
import { Page, Pending } from "~/ui/Page";
import { Problem } from "~/ui/Problem";
import { Answer } from "./Answer";
import { ExportButton } from "./ExportButton";
import { ResumeButton, Successors } from "./Fork";
import { ShareAnswers } from "./ShareAnswers";
import { Steps } from "./Steps";
import { TemplateButton } from "./TemplateButton";
import { useStory } from "./useStory";

export default function Run() {
  const { id } = useParams({ from: "/runs/$id" });
  return <RunPage key={id} id={id} />;
}

const titleOf = (run: Got<"Run">) => run.question.slice(0, 200) || (run.workflow ?? "");

function RunPage({ id }: { id: string }) {
  const me = useMe();
  const [cited, setCited] = useState<Cited>();
  const stored = useQuery({
    queryKey: ["run", id],
    queryFn: () => reply(api.GET("/api/v1/runs/{id}", { params: { path: { id } } })),
    placeholderData: keepPreviousData,
  });
  const isOwn = stored.data?.owner === me.principal;
  const { story, error } = useStory(isOwn ? id : undefined);
  const replay = useAction(() =>
    reply(api.POST("/api/v1/runs/{id}:replay", { params: { path: { id } }, body: {} })),
  );
  if (!stored.data) return <Pending error={stored.error} />;
  const run = story?.isOver || story?.run?.status === "waiting" ? (story.run as Got<"Run">) : stored.data;
  const status = story?.run?.status ?? run.status;
  return (
    <WithSource cited={cited} onClose={() => setCited(undefined)}>
      <Page
        title={titleOf(run)}
        back={{ to: "/runs" }}
        about={<Facts run={{ ...run, status, successors: stored.data.successors }} />}
        actions={
          <>
            {status !== "running" && status !== "waiting" && <ExportButton runId={id} isOwn={isOwn} />}
            {isOwn && <Actions run={{ ...stored.data, status }} onReplay={() => replay.mutate()} />}
          </>
        }
      >
        <Problem error={error ?? replay.error} />
        {stored.data.redacted && <p className="text-dim">{t("run.redacted")}</p>}
        {replay.data && <Replayed result={replay.data} />}
        <Answer run={run} story={story} onCite={setCited} withActivity={false} />
        {story && <Steps run={run} story={story} />}
      </Page>
    </WithSource>
  );
}

function Facts({ run }: { run: Got<"Run"> }) {
  const facts = [
    run.agent,
    subject(run.owner),
    run.trigger,
    time(run.create_time),
    duration(run.create_time, run.end_time),
    run.usage?.total_tokens && t("run.tokens", { count: number(run.usage.total_tokens) }),
    run.usage?.cost && t("run.cost", { cost: cost(run.usage.cost) }),
  ];
  return (
    <div className="flex flex-wrap items-center gap-2">
      <Status status={run.status} />
      {(run.agent || run.workflow) && !run.evaluation_id && (
        <VersionBadge version={run.agent ? run.agent_version : run.workflow_version} level={run.level} />
      )}
      {facts.filter(Boolean).join(" · ")}
      {run.forked_from && (
        <Link to="/runs/$id" params={{ id: run.forked_from }} className="link">
          {t("run.forked_from")}
        </Link>
      )}
      <Successors ids={run.successors} />
    </div>
  );
}

function Actions({ run, onReplay }: { run: Got<"Run">; onReplay: () => void }) {
  const mayBuild = useMe().may("build");
  const params = { path: { id: run.id } };
  const cancel = useAction(() => api.POST("/api/v1/runs/{id}:cancel", { params }));
  // It is read afresh, since it may have got its answer after the page was opened.
  const load = async () => {
    const latest = await reply(api.GET("/api/v1/runs/{id}", { params }));
    return [{ ...latest, run_id: latest.id, question: titleOf(latest) }];
  };
  const isOpen = run.status === "running" || run.status === "waiting";
  return (
    <>
      <ShareAnswers
        id={run.id}
        readers={run.readers}
        load={load}
        share={(readers) => api.POST("/api/v1/runs/{id}:share", { params, body: { readers } })}
      />
      {mayBuild && run.status === "succeeded" && <TemplateButton runId={run.id} />}
      {mayBuild && run.status === "succeeded" && (run.agent || run.workflow) && <AddToTests runId={run.id} />}
      {isOpen ? (
        <Button icon={Square} onClick={() => cancel.mutate()}>
          {t("run.cancel")}
        </Button>
      ) : (
        <Button icon={History} onClick={onReplay}>
          {t("run.replay")}
        </Button>
      )}
      {(run.status === "failed" || run.status === "cancelled") && <ResumeButton run={run} />}
      {!run.evaluation_id && <DeleteRun run={run} />}
      <Problem error={cancel.error} className="w-full" />
    </>
  );
}

/** A run in a conversation goes only with the conversation, whose later runs repeat what it said. */
function DeleteRun({ run }: { run: Got<"Run"> }) {
  const navigate = useNavigate();
  const remove = () =>
    run.conversation_id
      ? api.DELETE("/api/v1/conversations/{id}", { params: { path: { id: run.conversation_id } } })
      : api.DELETE("/api/v1/runs/{id}", { params: { path: { id: run.id } } });
  return (
    <DeleteButton
      name={titleOf(run)}
      warning={t(run.conversation_id ? "run.delete_conversation_warning" : "run.delete_warning")}
      act={() => remove().then(() => navigate({ to: "/runs" }))}
    />
  );
}

function Replayed({ result }: { result: Got<"ReplayRunResponse"> }) {
  return (
    <div role="status" className="card flex flex-col gap-3 p-4">
      {t(result.identical ? "run.identical" : "run.differs", { count: result.steps_compared })}
      {result.differences.map((difference, index) => (
        <div key={index} className="grid gap-2 sm:grid-cols-2">
          <Value
            label={`${difference.node} ${difference.field} · ${t("run.recorded")}`}
            value={difference.recorded}
          />
          <Value label={t("run.replayed")} value={difference.replayed} />
        </div>
      ))}
    </div>
  );
}
