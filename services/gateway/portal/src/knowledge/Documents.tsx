import { Link } from "@tanstack/react-router";
import { FileText, Folder, Lock, RotateCcw } from "lucide-react";
import { useState } from "react";
import { api, type Got, reply, useAction, usePages } from "~/api/client";
import { AskAbout, foldersOf, useMayAsk } from "~/chat/Scope";
import { t } from "~/text";
import { date, size, subject, time } from "~/text/format";
import { IconButton, Status } from "~/ui/controls";
import { DeleteButton } from "~/ui/Dialog";
import { Empty } from "~/ui/Page";
import { Problem } from "~/ui/Problem";
import { Table } from "~/ui/Table";
import { Dropzone } from "./Dropzone";
import { IngestionProgress } from "./IngestionProgress";
import { ReplaceButton } from "./ReplaceButton";

export function Documents({ collection, mayEdit }: { collection: string; mayEdit: boolean }) {
  const mayAsk = useMayAsk(collection);
  const [query, setQuery] = useState("");
  const [onlyFailed, setOnlyFailed] = useState(false);
  const [onlyWarned, setOnlyWarned] = useState(false);
  const status = onlyFailed ? "failed" : undefined;
  const documents = usePages(
    ["documents", collection, query, status, onlyWarned],
    (page_token) =>
      reply(
        api.GET("/api/v1/collections/{collection}/documents", {
          params: { path: { collection }, query: { query, status, has_warnings: onlyWarned, page_token } },
        }),
      ),
    (page) => page.documents,
    (shown) => shown.some((each) => each.status === "pending") && 700,
  );
  const retry = useAction((path: string) =>
    api.POST("/api/v1/collections/{collection}/documents:retry", {
      params: { path: { collection } },
      body: { path },
    }),
  );
  const erase = (path: string) =>
    api.DELETE("/api/v1/collections/{collection}/documents/{path}", {
      params: { path: { collection, path } },
    });
  const isFiltered = Boolean(query) || onlyFailed || onlyWarned;
  const actions = (document: Got<"Document">) => (
    <>
      {document.status === "failed" && (
        <IconButton
          icon={RotateCcw}
          label={`${t("chat.retry")}: ${document.path}`}
          onClick={() => retry.mutate(document.path)}
        />
      )}
      <ReplaceButton compact document={document} />
      <DeleteButton compact name={document.path} act={() => erase(document.path)} />
    </>
  );
  return (
    <>
      {mayEdit && <Dropzone collection={collection} />}
      {(isFiltered || (documents.items?.length ?? 0) > 10) && (
        <div className="flex flex-wrap items-center gap-4">
          <input
            type="search"
            className="input max-w-xs"
            aria-label={t("action.find")}
            placeholder={t("action.find")}
            value={query}
            onChange={({ target }) => setQuery(target.value)}
          />
          <Filter label={t("knowledge.only_failed")} isOn={onlyFailed} onChange={setOnlyFailed} />
          <Filter label={t("knowledge.only_warned")} isOn={onlyWarned} onChange={setOnlyWarned} />
        </div>
      )}
      {mayAsk && <Folders collection={collection} paths={documents.items?.map(({ path }) => path) ?? []} />}
      <Problem error={retry.error} />
      <Table
        {...documents}
        empty={
          (isFiltered || !mayEdit) && (
            <Empty icon={FileText} text={t(isFiltered ? "empty.filtered" : "empty.documents")} />
          )
        }
        columns={[
          [t("column.document"), (document) => <Named document={document} />],
          [
            t("column.status"),
            (document) =>
              document.status === "pending" ? (
                <IngestionProgress document={document} />
              ) : (
                <Status status={document.status} />
              ),
          ],
          [t("column.passages"), (document) => document.passage_count || ""],
          [
            t("column.size"),
            (document) => <span className="whitespace-nowrap">{size(document.size_bytes)}</span>,
          ],
          [
            t("column.modified"),
            ({ modified_time }) => (
              <span className="whitespace-nowrap" title={time(modified_time)}>
                {date(modified_time)}
              </span>
            ),
          ],
          [
            "",
            (document) => (
              <>
                {mayAsk && document.passage_count > 0 && (
                  <AskAbout compact collection={collection} path={document.path} />
                )}
                {mayEdit && actions(document)}
              </>
            ),
          ],
        ]}
      />
    </>
  );
}

const MOST_FOLDERS = 12; // the chat's own picker has them all

function Folders({ collection, paths }: { collection: string; paths: string[] }) {
  const folders = [...new Set(paths.flatMap(foldersOf))];
  if (!folders.length) return null;
  const outermostFirst = folders.toSorted((a, b) => a.split("/").length - b.split("/").length);
  return (
    <nav aria-label={t("knowledge.ask_folder")} className="flex flex-wrap items-center gap-1.5">
      <span className="mr-1 text-dim">{t("knowledge.ask_folder")}</span>
      {outermostFirst.slice(0, MOST_FOLDERS).map((path) => (
        <Link
          key={path}
          to="/chat/{-$id}"
          params={{ id: undefined }}
          search={{ collection, path }}
          className="btn max-w-64"
        >
          <Folder /> <span className="truncate">{path}</span>
        </Link>
      ))}
    </nav>
  );
}

type FilterProps = { label: string; isOn: boolean; onChange: (isOn: boolean) => void };

function Filter({ label, isOn, onChange }: FilterProps) {
  return (
    <label className="flex items-center gap-2">
      <input
        type="checkbox"
        className="size-4"
        checked={isOn}
        onChange={({ target }) => onChange(target.checked)}
      />
      {label}
    </label>
  );
}

function Named({ document: { collection, path, error, warnings, readers } }: { document: Got<"Document"> }) {
  return (
    <>
      <Link
        to="/knowledge/$name"
        params={{ name: collection }}
        search={{ path }}
        className="font-medium hover:underline"
      >
        {path}
      </Link>
      {readers.length > 0 && (
        <p className="flex items-center gap-1 text-xs text-dim">
          <Lock className="p-0.5" /> {readers.map(subject).join(", ")}
        </p>
      )}
      <p className="text-xs text-bad first-letter:uppercase">{error}</p>
      <p className="line-clamp-3 text-xs text-warn wrap-anywhere first-letter:uppercase">
        {warnings.join(" · ")}
      </p>
    </>
  );
}
