import { FileUp } from "lucide-react";
import { useState } from "react";
import type { Got } from "~/api/client";
import { uploadDocument } from "~/api/files";
import { t } from "~/text";
import { Button, IconButton, Progress } from "~/ui/controls";
import { FormDialog } from "~/ui/Dialog";
import { audienceOf } from "./NameMatches";
import { endingOf } from "./uploads";

type Props = { document: Got<"Document"> };

/** Uploads a new version to the document's own path, so that it keeps its readers, metadata and edits. */
export function ReplaceButton({ document, compact }: Props & { compact?: boolean }) {
  const [isOpen, setOpen] = useState(false);
  // A connector's or a URL's document gets its new versions from there.
  if (document.metadata.connector || document.metadata.url) return null;
  const label = t("knowledge.replace");
  return (
    <>
      {compact ? (
        <IconButton icon={FileUp} label={`${label}: ${document.path}`} onClick={() => setOpen(true)} />
      ) : (
        <Button icon={FileUp} onClick={() => setOpen(true)}>
          {label}
        </Button>
      )}
      {isOpen && <ReplaceDialog document={document} onClose={() => setOpen(false)} />}
    </>
  );
}

function ReplaceDialog({
  document: { collection, path, readers },
  onClose,
}: Props & { onClose: () => void }) {
  const [file, setFile] = useState<File>();
  const [share, setShare] = useState<number>();
  const ending = endingOf(path);
  const replace = async () => {
    // The path's ending decides how the file is read.
    if (!file || endingOf(file.name) !== ending) throw new Error(t("knowledge.other_kind", { path }));
    await uploadDocument(collection, path, file, [], setShare).finally(() => setShare(undefined));
  };
  const label = t("knowledge.replace");
  return (
    <FormDialog title={`${label}: ${path}`} submit={label} act={replace} onClose={onClose}>
      <label className="flex flex-col gap-1 font-medium">
        {t("knowledge.new_version")}
        <input
          type="file"
          className="input font-normal"
          required
          accept={ending}
          onChange={({ target }) => setFile(target.files?.[0])}
        />
      </label>
      <p className="text-dim">{t("knowledge.keeps_readers", { audience: audienceOf(readers) })}</p>
      {share !== undefined && <Progress label={path} share={share} />}
    </FormDialog>
  );
}
