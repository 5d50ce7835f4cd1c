import portalTexts from "./catalog.json";
import { texts as evidenceTexts, fillIn, type Values } from "./evidence";

const catalog = { ...portalTexts, ...evidenceTexts };

export type Key = keyof typeof catalog;
/** The endings of the keys that start with a prefix. */
export type Under<Prefix extends string> = Key extends infer Each
  ? Each extends `${Prefix}.${infer Rest}`
    ? Rest
    : never
  : never;

export const languages = { en: "English", "zh-CN": "简体中文" };
const wanted = globalThis.localStorage?.getItem("language") ?? globalThis.navigator?.language ?? "en";
export const language = wanted.startsWith("zh") ? "zh-CN" : "en";

export function t(key: Key, values: Values = {}): string {
  return fillIn(catalog[key], language !== "en", values);
}

/** For a word from the API, of which a newer server may have more. */
export function word(prefix: string, value: string | null): string {
  const key = `${prefix}.${value}`;
  return key in catalog ? t(key as Key) : (value ?? "");
}
