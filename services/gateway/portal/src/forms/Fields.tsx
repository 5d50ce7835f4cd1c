import { Plus, X } from "lucide-react";
import { useId, useRef, useState } from "react";
import { type Key, t } from "~/text";
import { oncePerGesture } from "~/ui/clicks";
import { Button, IconButton } from "~/ui/controls";
import { Control } from "./Control";
import type { Field, Values } from "./fields";

type Props<T> = { fields: readonly Field<T>[]; values: T; onChange: (values: T) => void };

export function Fields<T extends object>(props: Props<T>) {
  const { fields, values, onChange } = props as unknown as Props<Values>;
  const applies = (field: Field, to: Values) => !field.when || field.when(to);
  const shown = fields.filter((field) => applies(field, values));
  // A field that goes out of sight would else be refused, with no way to mend it.
  const change = (next: Values) => {
    const hidden = shown.filter((field) => !applies(field, next));
    onChange({ ...next, ...Object.fromEntries(hidden.map(({ name }) => [name, undefined])) });
  };
  const draw = (field: Field) => (
    <OneField key={field.name || labelOf(field)} {...{ field, values }} onChange={change} />
  );
  const advanced = shown.filter((field) => field.advanced);
  return (
    <>
      {shown.filter((field) => !field.advanced).map(draw)}
      {advanced.length > 0 && (
        <details>
          <summary className="py-1 text-dim">{t("form.more")}</summary>
          <div className="mt-3 flex flex-col gap-4">{advanced.map(draw)}</div>
        </details>
      )}
    </>
  );
}

function labelOf({ label, name }: Field): string {
  return typeof label === "object" ? label.text : t(label ?? (`field.${name}` as Key));
}

function hintOf({ hint }: Field, values: Values): string | undefined {
  return hint && t(typeof hint === "function" ? hint(values) : hint);
}

/** Returns the label under which a form shows each top-level value. */
export function labelsByName(fields: Field[]): Map<string, string> {
  const label = (field: Field): string =>
    field.type === "object" && !field.label ? field.fields.map(label).join(", ") : labelOf(field);
  const flat = fields.flatMap((field): Field[] => (field.type === "choice" ? field.fields : [field]));
  return new Map(flat.map((field) => [field.name, label(field)]));
}

type OneProps<F = Field> = { field: F; values: Values; onChange: (values: Values) => void };

function OneField({ field, values, onChange }: OneProps) {
  const id = useId();
  const value = values[field.name];
  const set = (next: unknown) => onChange({ ...values, [field.name]: next });
  if (field.type === "choice") return <Choice {...{ field, values, onChange }} />;
  if (field.type === "rows") return <Rows {...{ field, values, onChange }} />;
  if (field.type === "object")
    return <Fields fields={field.fields} values={(value ?? {}) as Values} onChange={set} />;
  const lockedBecause = field.locked?.(values);
  const hint = lockedBecause || hintOf(field, values);
  const common = {
    id,
    required: field.required,
    placeholder: field.example,
    "aria-describedby": hint && `${id}-hint`,
  };
  return (
    <div className="flex min-w-0 flex-col gap-1">
      <div
        className={
          field.type === "switch" ? "flex flex-row-reverse items-center justify-end gap-2" : "contents"
        }
      >
        <label htmlFor={id} className="font-medium">
          {labelOf(field)}
        </label>
        <fieldset role="none" disabled={Boolean(lockedBecause)} className="contents">
          {field.type === "custom" ? (
            <field.Input {...{ values, onChange }} {...common} />
          ) : (
            <Control field={field} value={value} onChange={set} fixed={field.fixed?.(values)} {...common} />
          )}
        </fieldset>
      </div>
      {hint && (
        <p id={`${id}-hint`} className="text-xs text-dim">
          {hint}
        </p>
      )}
    </div>
  );
}

function Choice({ field, values, onChange }: OneProps<Field & { type: "choice" }>) {
  const id = useId();
  const [picked, pick] = useState<string>();
  const isSet = ({ name }: Field) =>
    Array.isArray(values[name]) ? values[name].length : values[name] !== "" && values[name] != null;
  const chosen =
    field.fields.find(isSet) ??
    field.fields.find(({ name }) => name === picked) ??
    (field.none ? undefined : field.fields[0]);
  // So that it stays while its text is emptied.
  if (chosen && chosen.name !== picked) pick(chosen.name);
  const choose = (name: string) => {
    pick(name);
    const cleared = field.fields.map((each) => [each.name, each.name === name ? each.blank : undefined]);
    onChange({ ...values, ...Object.fromEntries(cleared) });
  };
  return (
    <>
      <div className="flex flex-col gap-1">
        <label htmlFor={id} className="font-medium">
          {labelOf(field)}
        </label>
        <select
          id={id}
          className="input"
          value={chosen?.name ?? ""}
          onChange={(event) => choose(event.target.value)}
        >
          {field.none && <option value="">{t(field.none)}</option>}
          {field.fields.map((each) => (
            <option key={each.name} value={each.name}>
              {labelOf(each)}
            </option>
          ))}
        </select>
      </div>
      {chosen && <OneField key={chosen.name} field={chosen} {...{ values, onChange }} />}
    </>
  );
}

function Rows({ field, values, onChange }: OneProps<Field & { type: "rows" }>) {
  const adder = useRef<HTMLButtonElement>(null);
  const rows = (values[field.name] ?? []) as Values[];
  const set = (next: Values[]) => onChange({ ...values, [field.name]: next });
  return (
    <fieldset className="flex min-w-0 flex-col gap-2">
      <legend className="mb-1 font-medium">{labelOf(field)}</legend>
      {field.hint && <p className="text-xs text-dim">{hintOf(field, values)}</p>}
      {rows.map((row, index) => (
        // By their number, so that no input keeps the half-typed text of a row that was removed.
        <div
          key={`${index}/${rows.length}`}
          className="relative flex flex-col gap-3 rounded-lg border bg-side p-3"
        >
          <Fields fields={field.fields} values={row} onChange={(next) => set(rows.with(index, next))} />
          <IconButton
            icon={X}
            label={t("action.remove")}
            className="absolute top-0.5 right-0.5"
            onClick={oncePerGesture(() => {
              set(rows.toSpliced(index, 1));
              adder.current?.focus();
            })}
          />
        </div>
      ))}
      <Button ref={adder} icon={Plus} className="self-start" onClick={() => set([...rows, field.row ?? {}])}>
        {t("action.add")}
      </Button>
    </fieldset>
  );
}
