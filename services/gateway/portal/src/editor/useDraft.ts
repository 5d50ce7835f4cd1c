import { useBlocker } from "@tanstack/react-router";
import { useCallback, useEffect, useRef, useState } from "react";
import type { Got } from "~/api/client";
import { get, isStale, update } from "~/api/resources";
import { t } from "~/text";
import type { Workflow } from "./graph";
import { positioned } from "./layout";
import { useHistory } from "./useHistory";

const PAUSE_MS = 600;

const sharingOf = ({ readers, editors }: Workflow) => ({ readers, editors });

export type Draft = ReturnType<typeof useDraft>;

/** A workflow that is saved as it is edited, unless someone else has changed it. */
export function useDraft(loaded: Got<"Workflow">) {
  const { present: workflow, edit, rewrite, undo, redo } = useHistory<Workflow>(() => positioned(loaded));
  const [saved, setSaved] = useState({ workflow, stored: loaded });
  const [error, setError] = useState<unknown>();
  // The draft that someone else has saved meanwhile. It is shown, and only it can be saved over.
  const [theirs, setTheirs] = useState<Got<"Workflow">>();
  const latest = useRef({ workflow, saved, turn: Promise.resolve<unknown>(undefined) });
  latest.current.workflow = workflow;

  const keep = useCallback((next: typeof saved) => {
    latest.current.saved = next;
    setSaved(next);
    setError(undefined);
    setTheirs(undefined);
  }, []);
  const save = useCallback(() => {
    const send = async () => {
      const { workflow, saved } = latest.current;
      const { etag } = saved.stored;
      keep(
        workflow !== saved.workflow
          ? { workflow, stored: await update("Workflow", { ...workflow, incomplete: true }, "*", etag) }
          : saved,
      );
      return latest.current.saved.stored;
    };
    // One at a time, since each needs the etag that the one before has left.
    const sent = latest.current.turn.then(send);
    latest.current.turn = sent.catch(async (failure) => {
      if (isStale(failure)) await get("Workflow", loaded.name).then(setTheirs, () => {});
      setError(failure);
    });
    return sent;
  }, [keep, loaded.name]);
  /** Mine is then saved over theirs. But a share that they took back stays so, also after an undo. */
  const rebaseOnto = (stored: Got<"Workflow">) => {
    const sharing = sharingOf(stored);
    if (JSON.stringify(sharing) !== JSON.stringify(sharingOf(latest.current.saved.stored)))
      rewrite((each) => ({ ...each, ...sharing }));
    keep({ workflow: positioned(stored), stored });
  };
  const keepMine = async () => (theirs ? rebaseOnto(theirs) : save());
  const takeTheirs = async () => {
    rebaseOnto(await get("Workflow", loaded.name));
    const { workflow } = latest.current.saved;
    edit(() => workflow);
  };

  const isSaved = workflow === saved.workflow;
  const hasConflict = isStale(error);
  useEffect(() => {
    if (workflow === saved.workflow || hasConflict) return;
    const timer = setTimeout(() => save().catch(() => {}), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [workflow, saved, hasConflict, save]);
  useBlocker({
    disabled: isSaved,
    shouldBlockFn: () =>
      save().then(
        () => false,
        () => !confirm(t("form.leave")),
      ),
  });
  return {
    workflow,
    stored: saved.stored,
    edit,
    undo,
    redo,
    save,
    theirs,
    keepMine,
    takeTheirs,
    isSaved,
    hasConflict,
    error,
  };
}
