import { useInfiniteQuery, useMutation, useQueryClient } from "@tanstack/react-query";
import createClient from "openapi-fetch";
import { useRef } from "react";
import { t } from "~/text";
import type { components, paths } from "../../.generated/schema";

export type Schemas = components["schemas"];
/** A request may leave fields out, but a reply has them all, except for those of a choice. */
export type Full<T> = T extends (infer Item)[]
  ? Full<Item>[]
  : T extends object
    ? { [Name in keyof T]-?: unknown extends T[Name] ? unknown : Full<Exclude<T[Name], undefined>> }
    : T;
export type Got<Name extends keyof Schemas> = Full<Schemas[Name]>;

export class ApiError extends Error {
  constructor(
    message: string,
    readonly code: number,
  ) {
    super(message);
  }

  static from(code: number, body: string): ApiError {
    try {
      return new ApiError(JSON.parse(body).error.message, code);
    } catch {
      return new ApiError(t("error.http", { code }), code);
    }
  }
}

export async function request(input: Request | string, options?: RequestInit): Promise<Response> {
  const response = await fetch(input, options).catch((error) => {
    throw error.name === "AbortError" ? error : new ApiError(t("error.unreachable"), 503);
  });
  if (!response.ok) throw ApiError.from(response.status, await response.text());
  return response;
}

export const api = createClient<paths>({ fetch: request });

export async function reply<T>(call: Promise<{ data?: T }>): Promise<Full<T>> {
  return (await call).data as Full<T>;
}

const describeFiles = (_: string, value: unknown) =>
  value instanceof File ? [value.name, value.size, value.lastModified] : value;

/** Sends a change, and then reads again whatever is shown. A repeat of a call that is under way is dropped. */
export function useAction<Input = void, Result = unknown>(
  act: (input: Input) => Promise<Result>,
  onSuccess?: (result: Result) => unknown,
  onRefreshed?: (result: Result) => unknown,
) {
  const queries = useQueryClient();
  const underWay = useRef(new Set<string>()).current;
  const keyOf = (input: Input) => JSON.stringify(input, describeFiles);
  const mutation = useMutation({
    mutationFn: act,
    onSuccess: (result) => {
      onSuccess?.(result);
      queries.invalidateQueries().then(() => onRefreshed?.(result));
    },
    onSettled: (_result, _error, input) => {
      underWay.delete(keyOf(input));
    },
  });
  const mutate: typeof mutation.mutate = (...call) => {
    const key = keyOf(call[0] as Input);
    if (underWay.has(key)) return;
    underWay.add(key);
    mutation.mutate(...call);
  };
  return { ...mutation, mutate };
}

export function usePages<Page extends { next_page_token: string }, Item>(
  queryKey: unknown[],
  load: (page_token: string) => Promise<Page>,
  itemsOf: (page: Page) => Item[],
  refreshMs: (items: Item[]) => number | false = () => false,
) {
  const query = useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => load(pageParam),
    initialPageParam: "",
    getNextPageParam: (page) => page.next_page_token || undefined,
    refetchInterval: ({ state }) => refreshMs(state.data?.pages.flatMap(itemsOf) ?? []),
  });
  const more = query.hasNextPage ? () => query.fetchNextPage() : undefined;
  return { items: query.data?.pages.flatMap(itemsOf), error: query.error, more };
}
