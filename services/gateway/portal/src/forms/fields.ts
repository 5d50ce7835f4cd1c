/** How a form is described. A field's label is the catalog's `field.NAME`, unless it names another. */
import type { ReactNode } from "react";
import type { Kind } from "~/api/resources";
import type { Key, Under } from "~/text";

export type Values = Record<string, unknown>;

export type Input =
  | {
      type?: "text" | "area" | "secret" | "number" | "switch" | "time" | "json" | "schema" | "pairs" | "file";
    }
  /** A secret that the user makes up, and gives to another system. */
  | { type: "signing" }
  /** Other things go by it, so it changes only once it has been typed to the end. */
  | { type: "key" }
  | { type: "expression" | "template" | "python" | "sql"; lines?: number }
  | { type: "select"; options: readonly string[]; blank?: Key }
  /** One name or several: of a kind of resource, of subjects, or of anything. */
  | { type: "name" | "names"; of?: Kind | "Subject"; purpose?: string; also?: readonly string[]; none?: Key }
  /** An input that reads or changes other fields too. */
  | { type: "custom"; Input: (props: CustomProps) => ReactNode }
  | { type: "object"; fields: Field[] }
  | { type: "rows"; fields: Field[]; row?: Values }
  /** Exactly one of these fields is set. */
  | { type: "choice"; fields: (Field & { blank: unknown })[]; none?: Key };

export type Field<T = Values> = Input & {
  required?: boolean;
  hint?: Key | ((values: Values) => Key);
  /** It holds secrets, although its type doesn't say so. */
  secret?: boolean;
  example?: string;
  /** Under "More settings". */
  advanced?: boolean;
  when?: (values: Values) => unknown;
  /** Returns why the field can't be changed, if it can't. That replaces its hint. */
  locked?: (values: Values) => string | false | undefined;
  /** Returns the names in a list that can't be removed. */
  fixed?: (values: Values) => readonly string[];
} & (
    | { name: keyof T & Under<"field">; label?: Key }
    | { name: (keyof T & string) | ""; label: Key | { text: string } }
  );

export type InputProps<Value> = {
  id: string;
  value: Value;
  onChange: (value: Value) => void;
  required?: boolean;
  placeholder?: string;
  "aria-describedby"?: string;
};

export type CustomProps = Omit<InputProps<Values>, "value"> & { values: Values };

export const named = { name: "name", required: true, hint: "hint.name" } as const satisfies Field;
export const described = { name: "description" } as const satisfies Field;
export const sharing = [
  { name: "readers", type: "names", of: "Subject", hint: "hint.readers" },
  { name: "editors", type: "names", of: "Subject" },
] as const satisfies Field[];
