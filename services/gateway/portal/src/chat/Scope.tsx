/** Limits a chat to a folder or a file. */
import { Link } from "@tanstack/react-router";
import { FileText, Folder, FolderSearch, MessageSquare, X } from "lucide-react";
import { useState } from "react";
import { api, reply, usePages } from "~/api/client";
import { useMe } from "~/api/me";
import { t } from "~/text";
import { oncePerGesture } from "~/ui/clicks";
import { IconButton } from "~/ui/controls";
import { Dialog } from "~/ui/Dialog";
import { Empty, Pending } from "~/ui/Page";
import { More } from "~/ui/Table";
import { useReadableCollections } from "./useReadableCollections";

/** In a chat's address or a question, it says that the scope was removed, so that the last question's no longer holds. */
export const EVERYWHERE = "/";

export type Place = { collection: string; path: string };

/** Returns the folders that hold a path, outermost first. */
export function foldersOf(path: string): string[] {
  const parts = path.split("/");
  return parts.slice(1).map((_, index) => parts.slice(0, index + 1).join("/"));
}

export function useMayAsk(collection: string): boolean {
  const isReadable = useReadableCollections().data?.some(({ name }) => name === collection);
  return useMe().may("run") && Boolean(isReadable);
}

export function AskAbout({ collection, path, compact }: Place & { compact?: boolean }) {
  const label = t("chat.ask_about", { path });
  return (
    <Link
      to="/chat/{-$id}"
      params={{ id: undefined }}
      search={{ collection, path }}
      className={compact ? "btn quiet" : "btn"}
      aria-label={compact ? label : undefined}
      title={label}
    >
      <MessageSquare /> {!compact && t("chat.ask_document")}
    </Link>
  );
}

export function ScopeLabel({ paths }: { paths: string[] }) {
  return (
    <span className="flex min-w-0 items-center gap-1.5 wrap-anywhere">
      <FolderSearch /> {t("chat.only_in", { paths: paths.join(", ") })}
    </span>
  );
}

export function ScopeChip({ paths, onRemove }: { paths: string[]; onRemove: () => void }) {
  return (
    <div className="m-1 flex w-fit items-center rounded-lg bg-tint pl-2.5">
      <ScopeLabel paths={paths} />
      <IconButton icon={X} label={t("chat.remove_scope")} onClick={oncePerGesture(onRemove)} />
    </div>
  );
}

type PickerProps = { collections: string[]; onPick: (place: Place) => void };

export function ScopePicker({ collections, onPick }: PickerProps) {
  const [isOpen, setOpen] = useState(false);
  const pick = (place: Place) => {
    setOpen(false);
    onPick(place);
  };
  return (
    <>
      <IconButton icon={FolderSearch} label={t("chat.scope")} onClick={() => setOpen(true)} />
      {isOpen && (
        <Dialog title={t("chat.scope")} onClose={() => setOpen(false)}>
          <Places collections={collections} onPick={pick} />
        </Dialog>
      )}
    </>
  );
}

function Places({ collections, onPick }: PickerProps) {
  const [collection, setCollection] = useState(collections[0] ?? "");
  const [query, setQuery] = useState("");
  const { items, error, more } = usePages(
    ["places", collection, query],
    (page_token) =>
      reply(
        api.GET("/api/v1/collections/{collection}/documents", {
          params: { path: { collection }, query: { query, page_token, page_size: 200 } },
        }),
      ),
    (page) => page.documents,
  );
  const files = items?.filter(({ passage_count }) => passage_count > 0).map(({ path }) => path) ?? [];
  const folders = [...new Set(files.flatMap(foldersOf))];
  const choice = (path: string, Icon: typeof Folder) => (
    <li key={path}>
      <button
        type="button"
        className="flex w-full items-center gap-2 rounded-lg px-2 py-1.5 text-left wrap-anywhere hover:bg-tint"
        onClick={oncePerGesture(() => onPick({ collection, path }))}
      >
        <Icon className="text-dim" /> {path}
      </button>
    </li>
  );
  return (
    <>
      <div className="flex gap-2">
        {collections.length > 1 && (
          <select
            className="input"
            aria-label={t("chat.scope_collection")}
            value={collection}
            onChange={({ target }) => setCollection(target.value)}
          >
            {collections.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        )}
        <input
          type="search"
          className="input"
          aria-label={t("action.find")}
          placeholder={t("action.find")}
          maxLength={300}
          value={query}
          onChange={({ target }) => setQuery(target.value)}
        />
      </div>
      <div className="flex h-80 flex-col gap-2 overflow-y-auto">
        {!items && <Pending error={error} />}
        {items && !files.length && <Empty icon={FileText} text={t("empty.places")} />}
        <ul aria-label={t("chat.folders")}>{folders.map((path) => choice(path, Folder))}</ul>
        <ul aria-label={t("chat.files")}>{files.map((path) => choice(path, FileText))}</ul>
        <More more={more} />
      </div>
    </>
  );
}
