import { Cable } from "lucide-react";
import { described, type Field, type Values } from "~/forms/fields";
import { type Managed, Manager } from "~/resources/Manager";
import { t, word } from "~/text";
import { number, time } from "~/text/format";
import { LastSync, SyncStatus } from "./LastSync";

const kinds = ["website", "s3", "git", "confluence", "sharepoint"] as const;
const url = (example: string): Field => ({ name: "url", required: true, example });
const secret = { type: "secret", hint: "hint.secret" } as const;

const sourceFields: Record<(typeof kinds)[number], Field[]> = {
  website: [
    { ...url("https://example.com/docs/"), hint: "hint.website" },
    { name: "max_pages", type: "number", example: "10000" },
  ],
  s3: [
    { name: "bucket", required: true },
    { name: "prefix" },
    { name: "region", example: "us-east-1" },
    { name: "endpoint", example: "https://s3.example.com" },
    { name: "access_key_id" },
    { name: "secret_access_key", ...secret },
  ],
  git: [
    url("https://git.example.com/team/handbook.git"),
    { name: "branch" },
    { name: "username" },
    { name: "token", ...secret },
  ],
  confluence: [
    url("https://example.atlassian.net"),
    { name: "spaces", type: "names", example: "HR" },
    { name: "email", required: true },
    { name: "api_token", ...secret },
  ],
  sharepoint: [
    { name: "tenant_id", required: true },
    { name: "client_id", required: true },
    { name: "client_secret", ...secret },
    { name: "sites", type: "names", example: "https://example.sharepoint.com/sites/finance" },
    { name: "onedrives", type: "names", example: "controller@example.com" },
    { name: "unrestricted", type: "names", also: ["*"], hint: "hint.unrestricted" },
    {
      name: "restrictions",
      type: "rows",
      hint: "hint.restrictions",
      fields: [
        { name: "site", required: true, example: "https://example.sharepoint.com/sites/board" },
        { name: "groups", type: "names", of: "Subject", required: true },
      ],
    },
    { name: "graph_url", example: "https://graph.microsoft.com", advanced: true },
    { name: "login_url", example: "https://login.microsoftonline.com", advanced: true },
  ],
};
const hasPermissions = (connector: Values) => connector.confluence || connector.sharepoint;

const connectors: Managed<"Connector"> = {
  kind: "Connector",
  icon: Cable,
  permission: "build",
  blank: { website: {} },
  fields: [
    described,
    { name: "collection", type: "name", of: "Collection", required: true, when: ({ owner }) => !owner },
    {
      name: "",
      label: "field.source",
      type: "choice",
      fields: kinds.map((name) => ({
        name,
        label: `option.${name}`,
        type: "object",
        blank: {},
        fields: sourceFields[name],
      })),
    },
    { name: "subjects", type: "pairs", hint: "hint.subject_keys", when: hasPermissions },
    { name: "cron", example: "@every 6h", hint: "hint.cron" },
    { name: "paused", type: "switch" },
    { name: "include", type: "names", example: "docs/*", advanced: true },
    { name: "exclude", type: "names", example: "*.png", advanced: true },
    { name: "time_zone", example: "UTC", advanced: true },
  ],
  columns: [
    [t("field.source"), (each) => word("option", kinds.find((name) => each[name]) ?? "")],
    [t("field.collection"), (each) => each.collection],
    [t("column.documents"), (each) => number(each.document_count)],
    [t("column.last_sync"), (each) => time(each.last_sync?.start_time ?? null)],
    [t("column.status"), (each) => <SyncStatus connector={each} />],
  ],
  Aside: LastSync,
};

export default () => <Manager managed={connectors} title={t("nav.connectors")} />;
