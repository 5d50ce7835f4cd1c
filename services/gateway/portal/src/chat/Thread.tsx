import { useState } from "react";
import { api, type Got, reply, useAction, usePages } from "~/api/client";
import { useResources } from "~/api/resources";
import type { Cited } from "~/evidence/targets";
import { t } from "~/text";
import { Pending } from "~/ui/Page";
import { Problem } from "~/ui/Problem";
import { More } from "~/ui/Table";
import { ask, Composer } from "./Composer";
import { EVERYWHERE, type Place, ScopeChip, ScopePicker } from "./Scope";
import { type Target, TargetPicker, usualTarget } from "./TargetPicker";
import { Turn } from "./Turn";
import { useReadableCollections } from "./useReadableCollections";

type Props = {
  conversation?: string;
  isOwn: boolean;
  preferredAgent?: string;
  /** No other can be picked. */
  isFixed?: boolean;
  /** Of that agent. */
  draft?: boolean;
  /** The folder or file that was chosen. Without one, the last question's scope holds. */
  scope?: Partial<Place>;
  onScope?: (scope: Partial<Place>) => void;
  onStarted: (conversation: string) => void;
  onCite: (cited: Cited) => void;
};

/** With no path at all, a follow-up would keep the filter of the question before it. */
const within = (target: Target, paths: string[]) => ({
  ...target,
  paths: paths.length ? paths : [EVERYWHERE],
});

export function Thread({
  conversation = "",
  isOwn,
  preferredAgent,
  isFixed,
  draft,
  scope = {},
  onScope,
  onStarted,
  onCite,
}: Props) {
  const none = { turns: [], runs: [], next_page_token: "" };
  const turns = usePages<Got<"ListTurnsResponse">, Got<"Turn">>(
    ["turns", conversation],
    async (page_token) =>
      conversation
        ? reply(
            api.GET("/api/v1/conversations/{conversation_id}/turns", {
              params: { path: { conversation_id: conversation }, query: { page_token } },
            }),
          )
        : none,
    (page) => page.turns,
  );
  const runs = usePages<Got<"ListRunsResponse">, Got<"Run">>(
    ["runs", conversation],
    async () =>
      conversation && isOwn
        ? reply(
            api.GET("/api/v1/runs", { params: { query: { conversation_id: conversation, page_size: 500 } } }),
          )
        : none,
    (page) => page.runs,
  ).items;
  const [agents = [], collections = []] = [useResources("Agent").data, useReadableCollections().data];
  const [picked, pick] = useState<Target>();
  const [latest] = runs ?? [];
  const usual = picked ?? usualTarget(preferredAgent, latest, agents, collections);
  const ofScope = scope.collection ? { collections: [scope.collection], mode: usual.mode } : usual;
  const asked: Target = isFixed ? { agent: preferredAgent, draft: draft || undefined } : ofScope;
  const pathsAfter = (run?: Got<"Run">) => {
    if (!scope.path) return run?.paths ?? [];
    return scope.path === EVERYWHERE ? [] : [scope.path];
  };
  const paths = pathsAfter(latest);
  const target = within(asked, paths);
  const retry = useAction((turn: Got<"Turn">) => {
    const again = within(asked, pathsAfter(runs?.find(({ id }) => id === turn.run_id)));
    return ask(again, turn.question, turn.attachments, conversation);
  });
  const stop = useAction((id: string) => api.POST("/api/v1/runs/{id}:cancel", { params: { path: { id } } }));
  if (!turns.items || !runs) return <Pending error={turns.error} />;
  const agent = agents.find(({ name }) => name === target.agent);
  const about = agent?.description;
  const searched = (agent?.collections ?? target.collections ?? []).filter((wanted) =>
    collections.some(({ name }) => name === wanted),
  );
  const changeTarget = (next: Target) => {
    pick(next);
    // A path means nothing among other documents.
    const isElsewhere = next.agent !== asked.agent || String(next.collections) !== String(asked.collections);
    if (isElsewhere && (paths.length || scope.collection)) onScope?.({ path: EVERYWHERE });
  };
  return (
    <>
      {/* In a reversed column the scroll position stays at the end as the answer grows. */}
      <div className="relative flex min-h-0 flex-1 flex-col-reverse overflow-y-auto" tabIndex={0}>
        <div className="mx-auto flex w-full max-w-3xl flex-1 flex-col gap-8 px-4 py-6 md:px-6">
          <More more={turns.more} />
          {!turns.items.length && (
            <div className="m-auto text-center">
              <h2 className="text-2xl tracking-tight">{t("chat.greeting")}</h2>
              <p className="mt-2 text-dim">{about || t("chat.greeting_about")}</p>
            </div>
          )}
          {turns.items.toReversed().map((turn) => (
            <Turn
              key={turn.run_id}
              turn={turn}
              run={runs.find(({ id }) => id === turn.run_id)}
              isLatest={turn.run_id === latest?.id}
              onRetry={() => retry.mutate(turn)}
              onStop={() => stop.mutate(turn.run_id)}
              onCite={onCite}
            />
          ))}
          <Problem error={retry.error ?? stop.error} />
        </div>
      </div>
      {isOwn && (
        <div className="mx-auto w-full max-w-3xl px-3 pb-3 md:px-6 md:pb-5">
          <Composer
            target={target}
            conversation={conversation}
            onAsked={(run) => conversation || onStarted(run.conversation_id ?? "")}
            onStop={latest?.status === "running" ? () => stop.mutate(latest.id) : undefined}
            scope={
              paths.length > 0 && (
                <ScopeChip paths={paths} onRemove={() => onScope?.({ ...scope, path: EVERYWHERE })} />
              )
            }
          >
            {onScope && searched.length > 0 && (
              <ScopePicker
                collections={searched}
                onPick={({ collection, path }) => onScope(agent ? { path } : { collection, path })}
              />
            )}
            {!isFixed && <TargetPicker {...{ agents, collections }} target={asked} onChange={changeTarget} />}
          </Composer>
        </div>
      )}
    </>
  );
}
