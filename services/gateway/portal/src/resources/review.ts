/** Decides whether a save may be merged with someone else's before the saver has seen theirs. */
import type { Field, Values } from "~/forms/fields";

/** The fields that say who may read or edit a resource, or what an account or a run may do. */
const ACCESS_FIELDS = ["readers", "editors", "subjects", "run_as", "role", "groups"];

function hasSecret(fields: Field[], values: Values): boolean {
  return fields.some((field) => {
    const value = values[field.name];
    if (field.type === "choice") return hasSecret(field.fields, values);
    if (!value) return false;
    if (field.type === "object") return hasSecret(field.fields, value as Values);
    if (field.type === "rows") return (value as Values[]).some((row) => hasSecret(field.fields, row));
    return field.secret || field.type === "secret" || field.type === "signing";
  });
}

/** Only removing names from a list is sure not to widen access. */
function mayWidenAccess(before: Values, after: Values): boolean {
  return ACCESS_FIELDS.some((name) => {
    const was = before[name];
    const is = after[name];
    if (Array.isArray(was) && Array.isArray(is)) return is.some((each) => !was.includes(each));
    return JSON.stringify(was) !== JSON.stringify(is);
  });
}

/**
 * A secret could go to an address that the other person has entered. New readers could get what the other
 * has written, and the other's new readers could get what the saver has.
 */
export function needsReview(fields: Field[], seen: Values, changes: Values, theirs: Values): boolean {
  return (
    hasSecret(fields, changes) ||
    mayWidenAccess(seen, { ...seen, ...changes }) ||
    mayWidenAccess(seen, theirs)
  );
}
