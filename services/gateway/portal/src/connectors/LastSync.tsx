import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { RefreshCw } from "lucide-react";
import { api, type Got, useAction } from "~/api/client";
import { get } from "~/api/resources";
import { type AsideProps, Beside } from "~/resources/Manager";
import { t } from "~/text";
import { duration, number, time } from "~/text/format";
import { Badge, Button, Status } from "~/ui/controls";
import { Problem } from "~/ui/Problem";
import { Table } from "~/ui/Table";

type Connector = Got<"Connector">;

const isBusy = ({ sync_queued, last_sync }: Connector) => sync_queued || last_sync?.status === "running";

export function SyncStatus({ connector }: { connector: Connector }) {
  const { last_sync, sync_queued, paused } = connector;
  const status = sync_queued && last_sync?.status !== "running" ? "queued" : last_sync?.status;
  return (
    <span className="flex flex-wrap gap-2">
      {status && <Status status={status} />}
      {paused && <Status status="paused" />}
      {Boolean(last_sync?.problems.length) && (
        <Badge tone="warn">{t("sync.problems", { count: last_sync?.problems.length ?? 0 })}</Badge>
      )}
    </span>
  );
}

export function LastSync({ saved }: AsideProps<"Connector">) {
  return (
    <Beside title={t("column.last_sync")}>
      {saved ? <Watched saved={saved} /> : <p className="text-dim">{t("sync.never")}</p>}
    </Beside>
  );
}

function Watched({ saved }: { saved: Connector }) {
  const { name, collection } = saved;
  const { data: connector = saved } = useQuery({
    queryKey: ["Connector", name],
    queryFn: () => get("Connector", name),
    refetchInterval: ({ state: { data } }) => (data && (isBusy(data) || data.backlog) ? 1000 : 30_000),
  });
  const start = useAction(() => api.POST("/api/v1/connectors/{name}:sync", { params: { path: { name } } }));
  const sync = connector.last_sync;
  const facts = [
    sync && [time(sync.start_time), duration(sync.start_time, sync.end_time)].filter(Boolean).join(" · "),
    sync
      ? t("sync.changes", {
          added: sync.added,
          updated: sync.updated,
          removed: sync.removed,
          skipped: sync.skipped,
        })
      : t("sync.never"),
    sync && sync.closed > 0 && t("sync.closed", { count: number(sync.closed) }),
    connector.backlog > 0 && t("sync.backlog", { count: number(connector.backlog) }),
    connector.documents_with_warnings > 0 &&
      t("sync.warned", { count: number(connector.documents_with_warnings) }),
    connector.next_time && t("sync.next", { time: time(connector.next_time) }),
  ];
  return (
    <>
      <SyncStatus connector={connector} />
      <div role="status" className="text-dim">
        {facts.map((fact) => fact && <p key={fact}>{fact}</p>)}
      </div>
      <Link to="/knowledge/$name" params={{ name: collection }} className="self-start underline">
        {collection} · {t("sync.documents", { count: number(connector.document_count) })}
      </Link>
      <Problem error={sync?.error} />
      <Table
        items={sync?.problems ?? []}
        empty={null}
        columns={[
          [t("column.document"), ({ path }) => path],
          [t("column.problem"), ({ message }) => message],
        ]}
      />
      {Boolean(sync?.unmapped.length) && (
        <div>
          <p className="text-dim">{t("sync.unmapped")}</p>
          <ul className="list-disc pl-5 wrap-anywhere">
            {sync?.unmapped.map((each) => (
              <li key={each}>{each}</li>
            ))}
          </ul>
        </div>
      )}
      <Button
        icon={RefreshCw}
        className="self-start"
        disabled={start.isPending || isBusy(connector)}
        onClick={() => start.mutate()}
      >
        {t("sync.now")}
      </Button>
      <Problem error={start.error} />
      <p className="text-xs text-dim">{t("sync.deleting")}</p>
    </>
  );
}
