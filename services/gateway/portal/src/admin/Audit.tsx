import { Download, ScrollText } from "lucide-react";
import { useState } from "react";
import { api, reply, usePages } from "~/api/client";
import { t } from "~/text";
import { subject, time } from "~/text/format";
import { Button } from "~/ui/controls";
import { Form } from "~/ui/Dialog";
import { Empty } from "~/ui/Page";
import { Table } from "~/ui/Table";

const examples = { actor: "user:name@example.com", action: "key.create", target: "" };

export function Audit() {
  const [typed, setTyped] = useState<Record<string, string>>({});
  const [filter, setFilter] = useState(typed);
  const entries = usePages(
    ["audit", filter],
    (page_token) => reply(api.GET("/api/v1/audit-entries", { params: { query: { ...filter, page_token } } })),
    (page) => page.audit_entries,
  );
  const apply = () =>
    setFilter({
      ...typed,
      actor: /^[^:]*@/.test(typed.actor ?? "") ? `user:${typed.actor}` : (typed.actor ?? ""),
    });
  return (
    <>
      <Form onSubmit={apply} className="flex flex-wrap items-end gap-2">
        {(["actor", "action", "target"] as const).map((name) => (
          <label key={name} className="caption flex w-48 flex-col gap-1">
            {t(`column.${name}`)}
            <input
              className="input text-sm font-normal text-ink"
              placeholder={examples[name]}
              value={typed[name] ?? ""}
              onChange={({ target }) => setTyped({ ...typed, [name]: target.value.trim() })}
            />
          </label>
        ))}
        <Button type="submit" className="mr-auto">
          {t("action.find")}
        </Button>
        {["csv", "jsonl"].map((format) => (
          <a
            key={format}
            href={`/api/v1/audit-entries:export?${new URLSearchParams({ ...filter, format })}`}
            download
            className="btn"
          >
            <Download /> {format.toUpperCase()}
          </a>
        ))}
      </Form>
      <Table
        {...entries}
        empty={<Empty icon={ScrollText} text={t("empty.filtered")} />}
        columns={[
          [t("column.time"), (entry) => <span className="whitespace-nowrap">{time(entry.create_time)}</span>],
          [t("column.actor"), (entry) => <span className="whitespace-nowrap">{subject(entry.actor)}</span>],
          [t("column.action"), (entry) => <code className="text-xs">{entry.action}</code>],
          [
            t("column.target"),
            (entry) => (
              <span className="block min-w-44 wrap-anywhere">
                {entry.withheld ? t("audit.withheld") : entry.document || entry.target}
              </span>
            ),
          ],
          [
            t("column.details"),
            (entry) => (
              <span className="text-xs text-dim wrap-anywhere">
                {Object.entries(entry.details)
                  .map(([name, value]) => `${name}: ${value}`)
                  .join(" · ")}
              </span>
            ),
          ],
        ]}
      />
    </>
  );
}
