import { labelsByName } from "~/forms/Fields";
import type { Field } from "~/forms/fields";
import { t } from "~/text";
import { Value } from "~/ui/controls";
import type { Conflict } from "./useEdits";

/** Says what someone else has changed meanwhile, with their values if the save waits for a review. */
export function ConflictNotice({ conflict, fields }: { conflict: Conflict; fields: Field[] }) {
  const { theirs, changed, isMerged } = conflict;
  const labels = labelsByName(fields);
  const shown = changed.filter((name) => labels.has(name));
  if (isMerged && !shown.length) return null;
  const refusal = shown.length ? "form.conflict" : "form.conflict_unseen";
  const text = (value: unknown) =>
    Array.isArray(value) && typeof value[0] !== "object" ? value.join(", ") : (value ?? "");
  return (
    <div role="alert" className="flex flex-col gap-2 rounded-lg bg-warn/10 p-3">
      <p>
        {t(isMerged ? "form.merged" : refusal, { fields: shown.map((name) => labels.get(name)).join(", ") })}
      </p>
      {!isMerged &&
        shown.map((name) => (
          <Value
            key={name}
            label={t("form.theirs", { field: labels.get(name) ?? name })}
            value={text(theirs[name]) === "" ? t("form.empty") : text(theirs[name])}
          />
        ))}
    </div>
  );
}
