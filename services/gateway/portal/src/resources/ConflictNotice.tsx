import { labelsByName } from "~/forms/Fields";
import type { Field } from "~/forms/fields";
import { t } from "~/text";
import { Value } from "~/ui/controls";
import type { Conflict } from "./useEdits";

/** Says what someone else has changed meanwhile, with their values where both changed a field. */
export function ConflictNotice({ conflict, fields }: { conflict: Conflict; fields: Field[] }) {
  const { theirs, changed, clashes } = conflict;
  const labels = labelsByName(fields);
  const shown = changed.flatMap((name) => labels.get(name) ?? []);
  if (!shown.length && !clashes.length) return null;
  const text = (value: unknown) =>
    Array.isArray(value) && typeof value[0] !== "object" ? value.join(", ") : (value ?? "");
  return (
    <div role="alert" className="flex flex-col gap-2 rounded-lg bg-warn/10 p-3">
      <p>{t(clashes.length ? "form.conflict" : "form.merged", { fields: shown.join(", ") })}</p>
      {clashes.map((name) => (
        <Value
          key={name}
          label={t("form.theirs", { field: labels.get(name) ?? name })}
          value={text(theirs[name]) === "" ? t("form.empty") : text(theirs[name])}
        />
      ))}
    </div>
  );
}
