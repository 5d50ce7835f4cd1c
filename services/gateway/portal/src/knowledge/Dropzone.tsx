import { useQueryClient } from "@tanstack/react-query";
import { CloudUpload, X } from "lucide-react";
import { useRef, useState } from "react";
import { uploadDocument } from "~/api/files";
import { Fields } from "~/forms/Fields";
import type { Field } from "~/forms/fields";
import { t } from "~/text";
import { FileButton, IconButton, Progress } from "~/ui/controls";
import { Problem } from "~/ui/Problem";
import { finishTyping } from "~/ui/typing";
import { useLatest } from "~/ui/useLatest";
import { NameMatches } from "./NameMatches";
import { documentsNamedLike, type Picked, type Planned, planUploads } from "./uploads";

const AT_ONCE = 3;
type Upload = Picked & { share?: number; error?: string };
type Options = { folder?: string; readers?: string[] };
type Question = { planned: Planned[]; readers: string[] };

const fields: Field<Options>[] = [
  {
    name: "folder",
    label: "knowledge.folder",
    type: "text",
    hint: "knowledge.folder_hint",
    example: "hr/policies",
    advanced: true,
  },
  {
    name: "readers",
    label: "field.only_for",
    type: "names",
    of: "Subject",
    hint: "hint.only_for",
    advanced: true,
  },
];

/** A folder's files, but for hidden ones. */
async function filesIn(entry: FileSystemEntry): Promise<Picked[]> {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile)
    return [
      {
        path: entry.fullPath.slice(1),
        file: await new Promise((...ends) => (entry as FileSystemFileEntry).file(...ends)),
      },
    ];
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const found: Picked[] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((...ends) => reader.readEntries(...ends));
    if (!batch.length) return found;
    found.push(...(await Promise.all(batch.map(filesIn))).flat());
  }
}

async function dropped({ items }: DataTransfer): Promise<Picked[]> {
  const each = [...items].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesIn(entry) : file ? [{ path: file.name, file }] : [];
  });
  return (await Promise.all(each)).flat();
}

export function Dropzone({ collection }: { collection: string }) {
  const queries = useQueryClient();
  const [uploads, setUploads] = useState<Upload[]>([]);
  const [options, setOptions] = useState<Options>({});
  const latestOptions = useLatest(options);
  const form = useRef<HTMLFormElement>(null);
  const [questions, setQuestions] = useState<Question[]>([]);
  const [problem, setProblem] = useState<unknown>();
  const [isOver, setOver] = useState(false);
  const note = (file: File, change?: Partial<Upload>) =>
    setUploads((all) =>
      all.flatMap((each) => (each.file !== file ? [each] : change ? [{ ...each, ...change }] : [])),
    );
  const send = (picked: Picked[], readers: string[]) => {
    setUploads((all) => [...all, ...picked]);
    const queue = picked.values();
    const work = async () => {
      for (const { path, file } of queue) {
        await uploadDocument(collection, path, file, readers, (share) => note(file, { share })).then(
          () => note(file),
          (error) => note(file, { error: error.message }),
        );
        queries.invalidateQueries({ queryKey: ["documents", collection] }, { cancelRefetch: false });
      }
    };
    Promise.all(Array.from({ length: AT_ONCE }, work)).then(() =>
      queries.invalidateQueries({ queryKey: ["documents", collection] }),
    );
  };
  const plan = async (picked: Picked[]) => {
    if (!form.current || !(await finishTyping(form.current))) throw new Error(t("knowledge.blocked"));
    const { folder = "", readers = [] } = latestOptions.current;
    const planned = planUploads(picked, folder, await documentsNamedLike(collection, picked));
    if (planned.some((each) => each.matches.length)) setQuestions((all) => [...all, { planned, readers }]);
    else send(planned, readers);
  };
  const take = (picked: Promise<Picked[]>) => {
    setProblem(undefined);
    picked.then(plan).catch(setProblem);
  };
  const [question] = questions;
  const queued = uploads.filter((each) => each.share === undefined && !each.error).length;
  return (
    <>
      <section
        aria-label={t("knowledge.add")}
        className={`flex flex-col gap-2 rounded-xl border border-dashed p-4 ${isOver ? "border-accent bg-accent/5" : "border-edge/60"}`}
        onDragOver={(event) => {
          event.preventDefault();
          setOver(true);
        }}
        onDragLeave={() => setOver(false)}
        onDrop={(event) => {
          event.preventDefault();
          setOver(false);
          take(dropped(event.dataTransfer));
        }}
      >
        <div className="flex flex-wrap items-center gap-3">
          <CloudUpload className="text-accent" />
          <p className="min-w-48 flex-1 text-dim">{t("knowledge.drop")}</p>
          <FileButton
            multiple
            onFiles={(files) => take(Promise.resolve(files.map((file) => ({ path: file.name, file }))))}
          >
            {t("knowledge.choose")}
          </FileButton>
        </div>
        <form ref={form} noValidate onSubmit={(event) => event.preventDefault()}>
          <Fields fields={fields} values={options} onChange={setOptions} />
        </form>
      </section>
      <Problem error={problem} />
      {question && (
        <NameMatches
          key={question.planned.map((each) => each.path).join()}
          {...question}
          onChosen={(files) => send(files, question.readers)}
          onClose={() => setQuestions((all) => all.filter((each) => each !== question))}
        />
      )}
      {uploads.map(({ path, file, share, error }, index) =>
        error ? (
          <div key={index} className="flex items-center gap-1">
            <Problem error={t("knowledge.refused", { path, error })} className="flex-1" />
            <IconButton icon={X} label={t("action.close")} onClick={() => note(file)} />
          </div>
        ) : (
          share !== undefined && (
            <p key={index} className="flex items-center gap-3">
              <Progress label={path} share={share} /> <span className="truncate">{path}</span>
            </p>
          )
        ),
      )}
      {queued > 0 && <p className="text-dim">{t("knowledge.queued", { count: queued })}</p>}
    </>
  );
}
