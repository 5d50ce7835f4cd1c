/** Every kind of resource has the same five routes. */
import { useQuery } from "@tanstack/react-query";
import { ApiError, type Got, request, type Schemas } from "./client";

const plurals = {
  Agent: "agents",
  Channel: "channels",
  Collection: "collections",
  Connector: "connectors",
  DataSource: "data_sources",
  Group: "groups",
  IdentityProvider: "identity_providers",
  Metric: "metrics",
  Model: "models",
  Quota: "quotas",
  Schedule: "schedules",
  ServiceAccount: "service_accounts",
  TestSet: "test_sets",
  Tool: "tools",
  User: "users",
  Webhook: "webhooks",
  Workflow: "workflows",
} as const;
export type Kind = keyof typeof plurals;

async function send(method: string, kind: Kind, name: string, query: Record<string, string>, body?: unknown) {
  const path = ["/api/v1", plurals[kind].replace("_", "-"), ...(name ? [encodeURIComponent(name)] : [])].join(
    "/",
  );
  return (
    await request(`${path}?${new URLSearchParams(query)}`, { method, body: JSON.stringify(body) })
  ).json();
}

async function list<K extends Kind>(kind: K): Promise<Got<K>[]> {
  const items: Got<K>[] = [];
  let page_token = "";
  do {
    const page = await send("GET", kind, "", { page_size: "500", page_token });
    items.push(...page[plurals[kind]]);
    page_token = page.next_page_token;
  } while (page_token);
  return items;
}

export const get = <K extends Kind>(kind: K, name: string): Promise<Got<K>> => send("GET", kind, name, {});
export const create = <K extends Kind>(kind: K, resource: Schemas[K]): Promise<Got<K>> =>
  send("POST", kind, "", {}, resource);
export const remove = (kind: Kind, name: string) => send("DELETE", kind, name, {});

/** The server answers 409 unless `etag` is that of the stored copy. */
export function update<K extends Kind>(
  kind: K,
  resource: Schemas[K],
  update_mask: string,
  etag: string,
): Promise<Got<K>> {
  return send("PATCH", kind, resource.name ?? "", { update_mask }, { ...resource, etag });
}

export const isStale = (error: unknown) => error instanceof ApiError && error.code === 409;

export function useResources<K extends Kind>(kind: K, enabled = true) {
  return useQuery({ queryKey: [kind], queryFn: () => list(kind), enabled });
}

export function useResource<K extends Kind>(kind: K, name: string) {
  return useQuery({ queryKey: [kind, name], queryFn: () => get(kind, name), enabled: Boolean(name) });
}
