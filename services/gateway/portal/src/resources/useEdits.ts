/** What a person has changed in a resource's form, and how that is saved beside other people's changes. */
import { useMemo, useState } from "react";
import { get, isStale, type Kind, update } from "~/api/resources";
import type { Field, Values } from "~/forms/fields";
import { changedBetween, rebase } from "./merging";
import { needsReview } from "./review";

/** `base` is the stored copy that the person saw when they began, whose etag goes with the save. */
type Edits = { base?: Values; changes: Values };
/** Someone else's changes, which a save has met. Unless they were merged, nothing has been saved. */
export type Conflict = { theirs: Values; changed: string[]; isMerged: boolean };

export function useEdits(kind: Kind, fields: Field[], saved: Values | undefined, blank: Values | undefined) {
  const [edits, setEdits] = useState<Edits>();
  const [conflict, setConflict] = useState<Conflict>();
  const base = edits?.base ?? saved;
  const typed = useMemo(() => ({ ...(base ?? blank), ...edits?.changes }), [base, blank, edits]);

  function edit(next: Values) {
    const changes = Object.fromEntries(Object.entries(next).filter(([name, value]) => value !== typed[name]));
    setEdits((now) => ({ base: now?.base ?? saved, changes: { ...now?.changes, ...changes } }));
  }

  /** Saves the changed fields. It returns nothing if another person's changes must be seen first. */
  async function save(prepare: (typed: Values) => Values): Promise<Values | undefined> {
    const { changes = {} } = edits ?? {};
    const mask = Object.keys(changes).join() || "name";
    const sendOnto = async (stored: Values) => {
      const result = await update(kind, prepare({ ...stored, ...changes }), mask, String(stored.etag));
      setEdits((now) => now && { ...now, base: result });
      return result;
    };
    const seen = base ?? {};
    setConflict(undefined);
    try {
      return await sendOnto(seen);
    } catch (error) {
      if (!isStale(error)) throw error;
    }
    const theirs: Values = await get(kind, String(seen.name));
    const changed = changedBetween(seen, theirs);
    const hasClash = changed.some((name) => name in changes);
    const isMerged = !hasClash && !needsReview(fields, seen, changes, theirs);
    setConflict({ theirs, changed, isMerged });
    if (isMerged) return sendOnto(theirs);
    setEdits((now) => now && { base: theirs, changes: rebase(now.changes, seen, theirs) });
  }

  /** Shows the stored copy again, unless more has been typed since `sent` was saved. */
  function forget(sent: Values | undefined) {
    setEdits((now) => (now?.changes === sent ? undefined : now));
  }

  return { typed, changes: edits?.changes, conflict, edit, save, forget };
}
