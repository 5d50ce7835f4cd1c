/** Where picked files go in a collection, and which documents they may be new versions of. */

import { api, type Got, reply } from "~/api/client";

/** A file, with its path below what was picked or dropped. */
export type Picked = { path: string; file: File };
export type Known = Pick<Got<"Document">, "path" | "readers">;
/** A file, with the path that it gets as a new document, and the documents that have its name. */
export type Planned = Picked & { matches: Known[] };

/** Up to this many names are looked up one by one. For more, the whole collection is listed. */
const SEPARATE_LOOKUPS = 20;
const MAX_QUERY_LENGTH = 100;

const nameOf = (path: string) => path.slice(path.lastIndexOf("/") + 1);
const keyOf = (path: string) => path.normalize("NFC").toLowerCase();
const endsIn = (path: string, end: string) => `/${keyOf(path)}`.endsWith(`/${keyOf(end)}`);

export const endingOf = (path: string) => /\.[^./]+$/.exec(path)?.[0].toLowerCase() ?? "";

/** Takes a folder as people type one, with either kind of slash. */
export function pathIn(folder: string, path: string): string {
  const parts = folder.split(/[/\\]/).map((part) => part.trim());
  return [...parts.filter(Boolean), path].join("/").normalize("NFC");
}

/** Within a dropped folder the folders must agree too, or each README.md would match every other. */
export function planUploads(picked: Picked[], folder: string, known: Known[]): Planned[] {
  const byName = new Map<string, Known[]>();
  for (const document of known) {
    const name = keyOf(nameOf(document.path));
    byName.set(name, [...(byName.get(name) ?? []), document]);
  }
  return picked.map(({ path, file }) => {
    const target = pathIn(folder, path);
    const alike = byName.get(keyOf(nameOf(path))) ?? [];
    const same = alike.filter((each) => each.path === target);
    const elsewhere = alike.filter((each) => endsIn(each.path, path) || endsIn(path, each.path));
    const isSettled = same.length > 0 && target.includes("/");
    return { path: target, file, matches: isSettled ? same : elsewhere };
  });
}

async function listDocuments(collection: string, query: string): Promise<Known[]> {
  const found: Known[] = [];
  let page_token = "";
  do {
    const page = await reply(
      api.GET("/api/v1/collections/{collection}/documents", {
        params: { path: { collection }, query: { query, page_token, page_size: 500 } },
      }),
    );
    found.push(...page.documents);
    page_token = page.next_page_token;
  } while (page_token);
  return found;
}

export async function documentsNamedLike(collection: string, picked: Picked[]): Promise<Known[]> {
  const names = new Set(picked.map(({ path }) => nameOf(path).normalize("NFC")));
  // The server ignores letter case only in ASCII.
  const isPlain = [...names].every((name) => /^[ -~]*$/.test(name) && name.length <= MAX_QUERY_LENGTH);
  const queries = isPlain && names.size <= SEPARATE_LOOKUPS ? [...names] : [""];
  const found = await Promise.all(queries.map((query) => listDocuments(collection, query)));
  return [...new Map(found.flat().map((document) => [document.path, document])).values()];
}
