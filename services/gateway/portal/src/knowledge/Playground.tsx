import { useMutation } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Search } from "lucide-react";
import { useState } from "react";
import { api, type Got, reply, type Schemas } from "~/api/client";
import { documentFilter } from "~/forms/documentFilter";
import { Fields } from "~/forms/Fields";
import type { Field } from "~/forms/fields";
import { blocksIn, Excerpt, type Mark } from "~/passages/Excerpt";
import { t, word } from "~/text";
import { modified } from "~/text/format";
import { Badge, Button } from "~/ui/controls";
import { Form } from "~/ui/Dialog";
import { Empty } from "~/ui/Page";
import { Problem } from "~/ui/Problem";
import { placeOf } from "./Passages";

type Request = Schemas["SearchRequest"];
const fields: Field<Request>[] = [
  { name: "query", required: true },
  { name: "mode", type: "select", options: ["hybrid", "keyword", "vector"] },
  { name: "limit", type: "number", example: "10", advanced: true },
  { name: "keyword_weight", type: "number", example: "0.5", advanced: true },
  ...documentFilter,
  { name: "deduplicate", type: "switch", advanced: true },
];

export function Playground({ collection }: { collection: string }) {
  const [request, setRequest] = useState<Request>({ mode: "hybrid" });
  const search = useMutation({
    mutationFn: (body: Request) =>
      reply(api.POST("/api/v1/search", { body: { ...body, collections: [collection], explain: true } })),
  });
  const { hits, warnings, filter_matches_nothing, corrected_query } = search.data ?? {};
  const query = corrected_query ?? search.variables?.query ?? "";
  const whyEmpty = filter_matches_nothing ? "empty.filtered" : "empty.hits";
  return (
    <div className="grid items-start gap-6 lg:grid-cols-[18rem_1fr]">
      <Form onSubmit={() => search.mutate(request)}>
        <Fields fields={fields} values={request} onChange={setRequest} />
        <Button type="submit" icon={Search} look="primary" disabled={search.isPending}>
          {t("kind.search")}
        </Button>
      </Form>
      <div className="flex min-w-0 flex-col gap-3">
        <Problem error={search.error ?? warnings?.join("\n")} />
        {corrected_query && <p className="text-dim">{t("search.corrected", { query })}</p>}
        {!hits?.length && <Empty icon={Search} text={t(hits ? whyEmpty : "empty.search")} />}
        {hits?.map((hit, index) => (
          <Hit key={hit.passage_id} hit={hit} rank={index + 1} query={query} />
        ))}
      </div>
    </div>
  );
}

const words = (text: string) => [...new Intl.Segmenter(undefined, { granularity: "word" }).segment(text)];

function Hit({ hit, rank, query }: { hit: Got<"Hit">; rank: number; query: string }) {
  const wanted = new Set(
    words(query.toLowerCase()).flatMap(({ segment, isWordLike }) =>
      isWordLike && !/^[a-z]{1,3}$/.test(segment) ? [segment] : [],
    ),
  );
  const marks = words(hit.text)
    .filter(({ segment }) => wanted.has(segment.toLowerCase()))
    .map(({ segment, index }): Mark => [index, index + segment.length]);
  return (
    <article className="card flex flex-col gap-2 p-4">
      <div className="flex items-baseline gap-2">
        <span className="font-medium text-accent">{rank}</span>
        <Link to="." search={{ path: hit.document }} className="truncate font-medium hover:underline">
          {hit.document}
        </Link>
        <span className="min-w-0 flex-1 truncate text-xs text-dim">
          {[placeOf(hit), modified(hit.modified_time)].filter(Boolean).join(" · ")}
        </span>
        <span className="text-xs text-dim">{t("search.score", { score: hit.score.toFixed(2) })}</span>
      </div>
      <Excerpt blocks={blocksIn(hit)} marks={marks} />
      <ul aria-label={t("search.why")} className="flex flex-wrap gap-1.5">
        {hit.explanation.map(({ ranking, rank, score }, index) => (
          <li key={index}>
            <Badge tone="info">
              {t("search.placing", { path: word("ranking", ranking), rank, score: score.toFixed(2) })}
            </Badge>
          </li>
        ))}
      </ul>
    </article>
  );
}
