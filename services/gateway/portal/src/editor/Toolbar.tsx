import { useMutation } from "@tanstack/react-query";
import { Download, Play, Redo2, Settings2, TriangleAlert, Undo2, Upload } from "lucide-react";
import { saveAs, textOf } from "~/api/files";
import { Diff } from "~/publishing/Diff";
import { Publishing } from "~/publishing/Publishing";
import { t } from "~/text";
import { Button, FileButton, IconButton } from "~/ui/controls";
import { Back } from "~/ui/Page";
import { Problem } from "~/ui/Problem";
import type { Workflow } from "./graph";
import { positioned } from "./layout";
import type { Draft } from "./useDraft";
import { contentOf, fromYaml, toYaml } from "./yaml";

export type Panel = "trial" | "settings" | "findings";
type Props = { draft: Draft; mayEdit: boolean; onPanel: (panel: Panel) => void; onReplaced: () => void };

export function Toolbar({ draft, mayEdit, onPanel, onReplaced }: Props) {
  const { workflow, stored, isSaved, error } = draft;
  const replace = (next: Workflow) => {
    draft.edit((before) => ({ ...before, ...contentOf(positioned(next)) }));
    onReplaced();
  };
  const load = useMutation({
    mutationFn: async ([file]: File[]) => file && replace(await fromYaml(await textOf(file))),
  });
  return (
    <>
      <header className="flex min-h-13 shrink-0 flex-wrap items-center gap-1 border-b px-4 py-2">
        <Back to="/workflows" />
        <h1 className="mr-1 truncate text-base">{stored.name}</h1>

        <p role="status" className="mr-auto ml-2 text-xs text-dim">
          {t(
            !mayEdit
              ? "editor.read_only"
              : isSaved
                ? "state.saved"
                : error
                  ? "state.unsaved"
                  : "state.saving",
          )}
        </p>
        {stored.findings.length > 0 && (
          <Button icon={TriangleAlert} look="danger" onClick={() => onPanel("findings")}>
            {t("editor.findings_count", { count: stored.findings.length })}
          </Button>
        )}
        {mayEdit && (
          <>
            <IconButton icon={Undo2} label={t("editor.undo")} disabled={!draft.undo} onClick={draft.undo} />
            <IconButton icon={Redo2} label={t("editor.redo")} disabled={!draft.redo} onClick={draft.redo} />
            <FileButton
              icon={Upload}
              look="quiet"
              aria-label={t("editor.import")}
              title={t("editor.import")}
              onFiles={load.mutate}
            />
          </>
        )}
        <IconButton
          icon={Download}
          label={t("editor.export")}
          onClick={() => saveAs(`${stored.name}.yaml`, toYaml(workflow))}
        />

        {mayEdit && (
          <IconButton icon={Settings2} label={t("editor.settings")} onClick={() => onPanel("settings")} />
        )}
        <Button icon={Play} className="mx-1" onClick={() => onPanel("trial")}>
          {t("editor.trial")}
        </Button>
        <Publishing
          target={{ workflow: stored.name }}
          draft={{ workflow_definition: workflow }}
          mayEdit={mayEdit}
          save={draft.save}
          onRestore={({ workflow_definition }) => replace(workflow_definition as Workflow)}
          onNarrowed={draft.takeTheirs}
        />
      </header>
      <Problem error={load.error} className="m-2" />
      {Boolean(error) && <Unsaved draft={draft} />}
    </>
  );
}

function Unsaved({ draft }: { draft: Draft }) {
  const attempt = useMutation({ mutationFn: (act: () => Promise<unknown>) => act() });
  return (
    <div className="flex flex-wrap items-center gap-2 border-b p-2">
      <Problem
        error={draft.hasConflict ? (attempt.error ?? t("editor.conflict")) : draft.error}
        className="flex-1"
      />
      {draft.hasConflict && (
        <Button onClick={() => attempt.mutate(draft.takeTheirs)}>{t("editor.take_theirs")}</Button>
      )}
      <Button onClick={() => attempt.mutate(draft.hasConflict ? draft.keepMine : draft.save)}>
        {t(draft.hasConflict ? "editor.keep_mine" : "chat.retry")}
      </Button>
      {draft.theirs && (
        <section
          aria-label={t("editor.their_changes")}
          className="flex max-h-52 basis-full flex-col gap-2 overflow-y-auto px-1"
          tabIndex={0}
        >
          <p className="text-dim">{t("editor.their_changes")}</p>
          <Diff
            earlier={{ workflow_definition: draft.stored }}
            later={{ workflow_definition: draft.theirs }}
          />
        </section>
      )}
    </div>
  );
}
