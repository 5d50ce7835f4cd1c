import { Plus, X } from "lucide-react";
import { useState } from "react";
import { t, word } from "~/text";
import { oncePerGesture } from "~/ui/clicks";
import { Button, IconButton } from "~/ui/controls";
import type { InputProps } from "./fields";
import { type Property, propertiesOf, schemaOf, types } from "./schemas";
import { JsonInput, uniqueAmong, useDraft } from "./structured";

/** A JSON Schema as a list of fields, unless it says more than such a list can. */
export function SchemaInput({ value, onChange, ...rest }: InputProps<unknown>) {
  const [wantsJson, setWantsJson] = useState(false);
  const [properties, keep] = useDraft(value, propertiesOf);
  const set = (next: Property[]) => {
    keep(next, schemaOf(next));
    onChange(schemaOf(next));
  };
  const toggle = properties && (
    <Button look="quiet" onClick={() => setWantsJson(!wantsJson)}>
      {t(wantsJson ? "form.as_fields" : "form.as_json")}
    </Button>
  );
  if (wantsJson || !properties) {
    return (
      <>
        <JsonInput {...{ value, onChange, ...rest }} />
        <div>{toggle}</div>
      </>
    );
  }
  return (
    <>
      {properties.map((property, index) => {
        const change = (part: Partial<Property>) => set(properties.with(index, { ...property, ...part }));
        return (
          <div
            key={index}
            className="grid grid-cols-[1fr_auto] items-center gap-1.5 rounded-lg border bg-side p-2"
          >
            <div className="flex gap-1.5">
              <input
                className="input"
                aria-label={t("field.name")}
                placeholder={t("field.name")}
                ref={uniqueAmong(
                  properties.map(({ name }) => name),
                  index,
                )}
                required={Boolean(property.description)}
                value={property.name}
                onChange={({ target }) => change({ name: target.value })}
              />
              <select
                className="input"
                aria-label={t("field.type")}
                value={property.type}
                onChange={({ target }) => change({ type: target.value })}
              >
                {types.map((type) => (
                  <option key={type} value={type}>
                    {word("option", type)}
                  </option>
                ))}
              </select>
            </div>
            <IconButton
              icon={X}
              label={t("action.remove")}
              onClick={oncePerGesture(() => set(properties.toSpliced(index, 1)))}
            />
            <input
              className="input"
              aria-label={t("field.description")}
              placeholder={t("field.description")}
              value={property.description}
              onChange={({ target }) => change({ description: target.value })}
            />
            <label className="col-span-2 flex items-center gap-2">
              <input
                type="checkbox"
                className="size-4"
                checked={property.required}
                onChange={({ target }) => change({ required: target.checked })}
              />
              {t("form.required")}
            </label>
          </div>
        );
      })}
      <div className="flex gap-1">
        <Button
          icon={Plus}
          onClick={() => set([...properties, { name: "", type: "string", description: "", required: true }])}
        >
          {t("action.add")}
        </Button>
        {toggle}
      </div>
    </>
  );
}
