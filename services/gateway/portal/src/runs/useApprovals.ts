import { api, reply, usePages } from "~/api/client";

export function useApprovals({ enabled = true, stranded = false } = {}) {
  return usePages(
    ["approvals", enabled, stranded],
    async (page_token) =>
      enabled
        ? reply(api.GET("/api/v1/approvals", { params: { query: { page_token, stranded } } }))
        : { approvals: [], next_page_token: "" },
    (page) => page.approvals,
    // Asking while no one looks would keep the session from going idle.
    () => (enabled && document.hasFocus() ? 30_000 : false),
  );
}
