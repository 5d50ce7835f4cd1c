import { Link, useNavigate, useSearch } from "@tanstack/react-router";
import { Archive as Icon } from "lucide-react";
import { api, reply, type Schemas, usePages } from "~/api/client";
import { useMe } from "~/api/me";
import { Verdict } from "~/evidence/Evidence";
import { t } from "~/text";
import { subject, time } from "~/text/format";
import { Status } from "~/ui/controls";
import { Empty, Page } from "~/ui/Page";
import { Table } from "~/ui/Table";
import { VersionBadge } from "./VersionBadge";

export default function Archive() {
  const me = useMe();
  const navigate = useNavigate({ from: "/archive" });
  const level = useSearch({ from: "/archive" }).level as Schemas["Level"] | undefined;
  const runs = usePages(
    ["archive", level],
    (page_token) => reply(api.GET("/api/v1/archive", { params: { query: { level, page_token } } })),
    (page) => page.formal_runs.flatMap(({ run, seal }) => (run ? [{ ...run, seal }] : [])),
  );
  return (
    <Page title={t("nav.archive")} about={t("about.archive")}>
      <label className="flex items-center gap-2">
        <input
          type="checkbox"
          checked={Boolean(level)}
          onChange={({ target }) => navigate({ search: target.checked ? { level: "governed" } : {} })}
        />
        {t("publish.only_governed")}
      </label>
      <Table
        {...runs}
        empty={<Empty icon={Icon} text={t("empty.archive")} />}
        columns={[
          [
            t("column.run"),
            ({ id, agent, workflow, owner }) =>
              owner === me.principal ? (
                <Link to="/runs/$id" params={{ id }} className="font-medium hover:underline">
                  {agent ?? workflow}
                </Link>
              ) : (
                (agent ?? workflow)
              ),
          ],
          [
            t("field.version"),
            (run) => <VersionBadge version={run.agent_version ?? run.workflow_version} level={run.level} />,
          ],
          [t("column.status"), (run) => <Status status={run.status} />],
          [t("evidence.title"), ({ evidence }) => evidence && <Verdict evidence={evidence} />],
          [t("column.owner"), (run) => [subject(run.owner), run.trigger].filter(Boolean).join(" · ")],
          [t("column.time"), (run) => time(run.end_time)],
          [t("publish.seal"), ({ seal }) => <code title={seal?.chain}>{seal?.chain.slice(0, 10)}</code>],
        ]}
      />
    </Page>
  );
}
