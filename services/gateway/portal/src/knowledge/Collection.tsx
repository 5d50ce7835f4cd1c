import { useNavigate, useParams, useSearch } from "@tanstack/react-router";
import type { Schemas } from "~/api/client";
import { useMe } from "~/api/me";
import { useResource } from "~/api/resources";
import { Tables } from "~/data/Tables";
import { described, type Field, sharing } from "~/forms/fields";
import { ResourceForm } from "~/resources/Manager";
import { t } from "~/text";
import { number } from "~/text/format";
import { Page, Pending, Tabs } from "~/ui/Page";
import { Problem } from "~/ui/Problem";
import { Documents } from "./Documents";
import { Passages } from "./Passages";
import { Playground } from "./Playground";

const fields: Field<Schemas["Collection"]>[] = [
  described,
  ...sharing,
  {
    name: "embedder",
    type: "name",
    of: "Model",
    purpose: "embedding",
    hint: "hint.embedder",
    advanced: true,
  },
  { name: "reranker", type: "name", of: "Model", purpose: "reranking", none: "option.none", advanced: true },
  { name: "question_model", type: "name", of: "Model", none: "option.none", advanced: true },
  { name: "caption_model", type: "name", of: "Model", none: "option.none", advanced: true },
  { name: "ocr_languages", type: "names", example: "eng, deu, chi_sim", advanced: true },
];

export default function Collection() {
  const me = useMe();
  const navigate = useNavigate();
  const { name } = useParams({ from: "/knowledge/$name" });
  const { tab = "documents", path } = useSearch({ from: "/knowledge/$name" });
  const { data, error } = useResource("Collection", name);
  if (!data) return <Pending error={error} />;
  const mayEdit = me.may("contribute") && me.mayEdit(data);
  if (path) return <Passages collection={name} path={path} mayEdit={mayEdit} />;
  const tabs = (["documents", "tables", "search", "settings"] as const).map((each) => ({
    label: t(`section.${each}`),
    link: { to: "." as const, search: each === "documents" ? {} : { tab: each } },
    current: each === tab,
  }));
  return (
    <Page title={name} about={data.description} back={{ to: "/knowledge" }} tabs={<Tabs tabs={tabs} />}>
      <Problem error={data.backlog_error} />
      {data.reread_backlog > 0 && (
        <p className="text-dim">{t("knowledge.rereading", { count: number(data.reread_backlog) })}</p>
      )}
      {tab === "documents" && <Documents collection={name} mayEdit={mayEdit} />}
      {tab === "tables" && <Tables collections={[name]} maySettle={mayEdit} />}
      {tab === "search" && <Playground collection={name} />}
      {tab === "settings" && (
        <ResourceForm
          managed={{ kind: "Collection", permission: "contribute", fields }}
          saved={data}
          onDeleted={() => navigate({ to: "/knowledge", ignoreBlocker: true })}
        />
      )}
    </Page>
  );
}
