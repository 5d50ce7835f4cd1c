/** Turns what a person types, such as `finance` or an address, into a subject's name: `group:finance`. */
import { type QueryClient, queryOptions } from "@tanstack/react-query";
import { api, type Got, reply } from "~/api/client";
import { subject } from "~/text/format";

export const subjectsQuery = (query: string) =>
  queryOptions({
    queryKey: ["subjects", query],
    queryFn: async () =>
      (await reply(api.GET("/api/v1/subjects", { params: { query: { query } } }))).subjects,
  });

export const meansEveryone = (text: string) =>
  ["everyone", subject("everyone").toLowerCase()].includes(text.toLowerCase());

/** Whether the server can take it as it is. In a workflow, a template may stand for a subject. */
export const isResolved = (name: string) =>
  /^(everyone$|(group|user|service[_-]account)\s*:)|\{[{%]/i.test(name);

/** Only a whole name counts, and only if one subject has it, since a guess could open a file to others. */
function onlyExact(found: Got<"Subject">[] = []): string | undefined {
  const exact = found.filter((each) => each.exact);
  return exact.length === 1 ? exact[0]?.name : undefined;
}

export function resolveFromCache(queries: QueryClient, text: string): string | undefined {
  return meansEveryone(text) ? "everyone" : onlyExact(queries.getQueryData(subjectsQuery(text).queryKey));
}

/** A lookup that fails leaves the text unresolved, and the next action tries again. */
export function resolveOnServer(queries: QueryClient, text: string): Promise<string | undefined> {
  return queries.fetchQuery(subjectsQuery(text)).then(onlyExact, () => undefined);
}
