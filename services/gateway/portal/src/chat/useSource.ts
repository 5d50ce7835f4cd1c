import { useQuery } from "@tanstack/react-query";
import { api, type Got, reply } from "~/api/client";

export function useSource({ source_hash }: { source_hash: string }) {
  return useQuery({
    queryKey: ["source", source_hash],
    queryFn: () => reply(api.GET("/api/v1/sources/{source_hash}", { params: { path: { source_hash } } })),
    enabled: source_hash !== "",
  });
}

/** Finds a cited passage in its document as that is now. */
export function useLocation(source: Got<"Source"> | undefined) {
  const { collection = "", document: path, text, page, headings } = source ?? {};
  return useQuery({
    queryKey: ["location", collection, path, text, page, headings],
    queryFn: () =>
      reply(
        api.POST("/api/v1/collections/{collection}/passages:locate", {
          params: { path: { collection } },
          body: { path, text, page: page ?? 0, headings },
        }),
      ),
    enabled: source?.kind === "passage",
    gcTime: 0, // the document may have changed by the time that the source is opened again
  });
}
