import { useMutation } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { Cog, Gauge, User, Users } from "lucide-react";
import { api, type Got, reply } from "~/api/client";
import { useResources } from "~/api/resources";
import { described, type Values } from "~/forms/fields";
import { Beside, type Managed } from "~/resources/Manager";
import { t, word } from "~/text";
import { cost, number, subject } from "~/text/format";
import { Button, Copyable, Status } from "~/ui/controls";
import { DeleteButton } from "~/ui/Dialog";
import { Problem } from "~/ui/Problem";
import type { Column } from "~/ui/Table";

export const roles = ["member", "builder", "admin", "auditor"];
const groupsField = { name: "groups", type: "names", of: "Group" } as const;
const disabledField = { name: "disabled", type: "switch", hint: "hint.disabled" } as const;
const fromDirectory = (user: Values) => Boolean(user.provisioned) && t("admin.from_directory");
const managedGroups = (user: Values) => (user.managed_groups as string[] | undefined) ?? [];
const accountColumns: Column<Got<"User"> | Got<"ServiceAccount">>[] = [
  [t("field.role"), (account) => word("option", account.role ?? "member")],
  [t("field.groups"), (account) => account.groups.join(", ")],
  [t("column.status"), (account) => <Status status={account.disabled ? "disabled" : "active"} />],
];

export const people: Managed<"User"> = {
  kind: "User",
  icon: User,
  permission: "administer",
  blank: { role: "member" },
  name: { name: "name", label: "field.user_name", required: true },
  fields: [
    { name: "display_name", locked: fromDirectory },
    { name: "role", type: "select", options: roles, hint: "hint.role" },
    { ...groupsField, fixed: managedGroups, hint: "hint.managed_groups" },
    disabledField,
    { name: "email", advanced: true, locked: fromDirectory },
  ],
  columns: [[t("field.display_name"), (user) => user.display_name], ...accountColumns],
  Aside: ({ saved }) => saved && <Access user={saved.name} />,
};

function Access({ user }: { user: string }) {
  const navigate = useNavigate();
  const link = useMutation({
    mutationFn: () => reply(api.POST("/api/v1/sign-in-links", { body: { user } })),
  });
  const erase = () =>
    api
      .POST("/api/v1/erasures", { body: { user } })
      .then(() => navigate({ to: ".", search: {}, ignoreBlocker: true }));
  return (
    <Beside title={t("admin.access")}>
      <p className="text-dim">{t("admin.access_about")}</p>
      <div className="flex flex-wrap gap-2">
        <Button onClick={() => link.mutate()}>{t("admin.link")}</Button>
        <DeleteButton
          name={user}
          label={t("admin.sign_out")}
          warning={t("admin.sign_out_about")}
          act={() => api.POST("/api/v1/sessions:end", { body: { user } })}
        />
        <DeleteButton name={user} label={t("admin.erase")} warning={t("admin.erase_about")} act={erase} />
      </div>
      {link.data && <Copyable label={t("admin.link_about")} text={link.data.url} />}
      <Problem error={link.error} />
    </Beside>
  );
}

export const groups: Managed<"Group"> = {
  kind: "Group",
  icon: Users,
  permission: "administer",
  name: { name: "name", required: true },
  fields: [described],
  columns: [[t("field.description"), (group) => group.description]],
  Aside: ({ saved }) => saved && <Members group={saved.name} />,
};

function Members({ group }: { group: string }) {
  const members = useResources("User").data?.filter((user) => user.groups.includes(group));
  return (
    <Beside title={t("section.people")}>
      <p className="text-dim">{t("admin.members_about")}</p>
      <ul className="flex max-h-96 flex-col gap-1 overflow-y-auto empty:hidden" tabIndex={0}>
        {members?.map(({ name, display_name }) => (
          <li key={name}>
            {name} <span className="text-dim">{display_name}</span>
          </li>
        ))}
      </ul>
    </Beside>
  );
}

export const serviceAccounts: Managed<"ServiceAccount"> = {
  kind: "ServiceAccount",
  icon: Cog,
  permission: "administer",
  blank: { role: "member" },
  fields: [
    described,
    { name: "role", type: "select", options: [...roles, "provisioner"], hint: "hint.role" },
    groupsField,
    disabledField,
  ],
  columns: [[t("field.description"), (account) => account.description], ...accountColumns],
};

export const quotas: Managed<"Quota"> = {
  kind: "Quota",
  icon: Gauge,
  permission: "administer",
  blank: { subject: "everyone" },
  fields: [
    { name: "subject", type: "name", of: "Subject", required: true },
    { name: "monthly_tokens", type: "number" },
    { name: "monthly_cost", type: "number" },
    { name: "requests_per_minute", type: "number" },
    { name: "pooled", type: "switch" },
  ],
  columns: [
    [t("field.subject"), (quota) => subject(quota.subject)],
    [t("field.monthly_tokens"), (quota) => quota.monthly_tokens != null && number(quota.monthly_tokens)],
    [t("field.monthly_cost"), (quota) => quota.monthly_cost != null && cost(quota.monthly_cost)],
    [t("field.requests_per_minute"), (quota) => quota.requests_per_minute],
  ],
};
