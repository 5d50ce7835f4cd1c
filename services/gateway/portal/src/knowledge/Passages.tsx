import { useQuery } from "@tanstack/react-query";
import { Download, FileText, Pencil } from "lucide-react";
import { Fragment, useState } from "react";
import { api, type Got, reply, usePages } from "~/api/client";
import { documentUrl } from "~/api/files";
import { AskAbout, useMayAsk } from "~/chat/Scope";
import { Fields } from "~/forms/Fields";
import type { Field } from "~/forms/fields";
import { ShareButton } from "~/forms/ShareButton";
import { blocksIn, Excerpt } from "~/passages/Excerpt";
import { t } from "~/text";
import { modified, size } from "~/text/format";
import { Badge, IconButton } from "~/ui/controls";
import { FormDialog } from "~/ui/Dialog";
import { Empty, Page, Pending } from "~/ui/Page";
import { Problem } from "~/ui/Problem";
import { More } from "~/ui/Table";
import { Warnings } from "~/ui/Warnings";
import { IngestionProgress } from "./IngestionProgress";
import { LapsedEdits } from "./LapsedEdits";
import { ReplaceButton } from "./ReplaceButton";

type Passage = Got<"Passage">;
const fields: Field<Passage>[] = [
  { name: "text", type: "area", required: true, hint: "knowledge.text_hint" },
  { name: "caption", type: "area", when: (passage) => passage.caption },
  { name: "questions", type: "names" },
  { name: "disabled", label: "knowledge.hidden", type: "switch", hint: "knowledge.hidden_hint" },
];

export const placeOf = ({ page, headings }: Pick<Passage, "page" | "headings">) =>
  [page && t("source.page", { number: page }), headings.join(" › ")].filter(Boolean).join(" · ");

function Metadata({ pairs }: { pairs: [string, string][] }) {
  if (!pairs.length) return null;
  return (
    <dl className="grid max-w-3xl grid-cols-[fit-content(40%)_1fr] gap-x-4 gap-y-1 wrap-anywhere">
      {pairs.map(([key, value]) => (
        <Fragment key={key}>
          <dt className="text-dim">{key}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

export function Passages({
  collection,
  path,
  mayEdit,
}: {
  collection: string;
  path: string;
  mayEdit: boolean;
}) {
  const params = { path: { collection, path } };
  const document = useQuery({
    queryKey: ["document", collection, path],
    queryFn: () => reply(api.GET("/api/v1/collections/{collection}/documents/{path}", { params })),
    refetchInterval: ({ state }) => state.data?.status === "pending" && 700,
  }).data;
  const {
    items: pages,
    error,
    more,
  } = usePages(
    // A new version's passages take the place of the old ones once it is ready.
    ["passages", collection, path, document?.status === "pending"],
    (page_token) =>
      reply(
        api.GET("/api/v1/collections/{collection}/passages", {
          params: { path: { collection }, query: { path, page_token } },
        }),
      ),
    (page) => [page],
  );
  const items = pages?.flatMap((page) => page.passages);
  const [edited, setEdited] = useState<Passage>();
  const save = (body: Passage) =>
    api.PATCH("/api/v1/collections/{collection}/passages/{id}", {
      params: { path: { collection, id: body.id }, query: { update_mask: "*" } },
      body,
    });
  const share = (readers: string[]) =>
    api.POST("/api/v1/collections/{collection}/documents:restrict", {
      params: { path: { collection } },
      body: { path, readers },
    });
  const mayAsk = useMayAsk(collection);
  const actions = document && (
    <>
      {mayAsk && document.passage_count > 0 && <AskAbout collection={collection} path={path} />}
      {mayEdit && (
        <ShareButton label="field.only_for" hint="hint.only_for" readers={document.readers} act={share} />
      )}
      {mayEdit && <ReplaceButton document={document} />}
      {pages?.[0]?.may_download && (
        <a href={documentUrl(collection, path)} download className="btn">
          <Download /> {t("action.download")}
        </a>
      )}
    </>
  );
  return (
    <Page
      title={document?.title || path}
      about={document && [path, size(document.size_bytes), modified(document.modified_time)].join(" · ")}
      back={{ to: ".", search: {} }}
      actions={actions}
    >
      <Metadata pairs={Object.entries(document?.metadata ?? {})} />
      <Problem error={document?.error} />
      {document?.status === "pending" && <IngestionProgress document={document} />}
      <Warnings warnings={document?.warnings ?? []} />
      <LapsedEdits collection={collection} path={path} passages={pages?.[0]?.lapsed_edits ?? []} />
      {!items && <Pending error={error} />}
      {items?.length === 0 && <Empty icon={FileText} text={t("empty.passages")} />}
      {items?.map((passage, index) => (
        <article key={passage.id} className="card flex max-w-3xl flex-col gap-1 px-4 pt-2 pb-4">
          <div className="flex min-h-9 items-center gap-2 text-xs text-dim">
            <span className="font-medium">{index + 1}</span>{" "}
            <span className="mr-auto truncate">{placeOf(passage)}</span>
            {passage.edited && <Badge tone="info">{t("knowledge.edited")}</Badge>}
            {passage.disabled && <Badge tone="warn">{t("knowledge.hidden")}</Badge>}
            {mayEdit && (
              <IconButton
                icon={Pencil}
                label={t("knowledge.edit", { number: index + 1 })}
                className="-mr-2"
                onClick={() => setEdited(passage)}
              />
            )}
          </div>
          <Excerpt blocks={blocksIn(passage)} className={passage.disabled ? "text-dim" : ""} />
          {[passage.caption, ...passage.questions].filter(Boolean).map((each) => (
            <p key={each} className="text-xs text-dim italic">
              {each}
            </p>
          ))}
        </article>
      ))}
      <More more={more} />
      {edited && (
        <FormDialog
          wide
          title={t("knowledge.passage")}
          submit={t("action.save")}
          act={() => save(edited)}
          onClose={() => setEdited(undefined)}
        >
          <Fields fields={fields} values={edited} onChange={setEdited} />
        </FormDialog>
      )}
    </Page>
  );
}
