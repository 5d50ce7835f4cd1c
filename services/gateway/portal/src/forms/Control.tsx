import type { ChangeEvent } from "react";
import { t, word } from "~/text";
import { Button } from "~/ui/controls";
import { Formula } from "./Formula";
import type { Field, InputProps } from "./fields";
import { Name, Names } from "./Names";
import { SchemaInput } from "./SchemaInput";
import { FileInput, JsonInput, Pairs } from "./structured";

type Props = InputProps<unknown> & { field: Field; fixed?: readonly string[] };

export function Control({ field, value, onChange, fixed, ...rest }: Props) {
  const text = String(value ?? "");
  const bound = (convert: (typed: string) => unknown = (typed) => typed) => ({
    ...rest,
    className: "input",
    value: text,
    onChange: (event: ChangeEvent<{ value: string }>) => onChange(convert(event.target.value)),
  });
  const given = { ...rest, onChange };
  switch (field.type) {
    case "area":
      return <textarea {...bound()} className="input min-h-20" />;
    case "sql":
      return (
        <textarea
          {...bound()}
          rows={field.lines}
          spellCheck={false}
          className="input font-mono text-xs leading-5"
        />
      );
    case "secret":
      return <input {...bound((typed) => typed || undefined)} type="password" autoComplete="new-password" />;
    case "signing":
      return (
        <div className="flex gap-2">
          <input {...bound((typed) => typed || undefined)} autoComplete="off" spellCheck={false} />
          <Button onClick={() => onChange(newSecret())}>{t("form.generate")}</Button>
        </div>
      );
    case "key":
      return (
        <input
          {...rest}
          key={text}
          className="input"
          autoComplete="off"
          defaultValue={text}
          onBlur={({ target }) => {
            if (target.value !== text) onChange(target.value);
            target.value = text; // in case it is refused
          }}
        />
      );
    case "number":
      return <input {...bound((typed) => (typed ? Number(typed) : null))} type="number" step="any" />;
    case "time":
      return (
        <input
          {...bound((typed) => (typed ? new Date(typed).toISOString() : null))}
          type="datetime-local"
          value={text && localTime(text)}
        />
      );
    case "switch":
      return (
        <input
          id={rest.id}
          aria-describedby={rest["aria-describedby"]}
          type="checkbox"
          className="size-4 shrink-0"
          checked={Boolean(value)}
          onChange={(event) => onChange(event.target.checked)}
        />
      );
    case "select":
      return (
        <select {...bound((picked) => picked || null)}>
          {(field.blank || !text) && <option value="">{field.blank && t(field.blank)}</option>}
          {[...new Set([...field.options, text].filter(Boolean))].map((option) => (
            <option key={option} value={option}>
              {typeof field.label === "object" ? option : word("option", option)}
            </option>
          ))}
        </select>
      );
    case "expression":
    case "template":
    case "python":
      return <Formula {...given} language={field.type} lines={field.lines} value={text} />;
    case "name":
      return <Name {...given} source={field} value={text} />;
    case "names":
      return <Names {...given} source={field} fixed={fixed} value={(value ?? []) as string[]} />;
    case "json":
      return <JsonInput {...given} value={value} />;
    case "schema":
      return <SchemaInput {...given} value={value} />;
    case "pairs":
      return <Pairs {...given} value={(value ?? {}) as Record<string, string>} />;
    case "file":
      return <FileInput {...given} value={text} />;
    default:
      return <input {...bound()} autoComplete="off" />;
  }
}

/** Returns a secret in the form that the Standard Webhooks libraries take: a prefix, then base64. */
const newSecret = () => `whsec_${btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(32))))}`;

function localTime(iso: string): string {
  const time = new Date(iso);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}
