/** The texts about evidence. They are apart from the catalog, since the widget shows them too. */
import texts from "./evidence.json";

export type Values = Record<string, string | number>;
export type Translate = (key: keyof typeof texts, values?: Values) => string;

/** Picks one language of an entry, which has English and then Chinese, and fills in its placeholders. */
export function fillIn(entry: string[], isChinese: boolean, values: Values = {}): string {
  const text = entry[isChinese ? 1 : 0] as string;
  return text.replace(/\{(\w+)\}/g, (placeholder, name) => String(values[name] ?? placeholder));
}

export { texts };
