import { useQuery } from "@tanstack/react-query";
import { api, type Got, reply } from "~/api/client";
import { isResolved } from "~/forms/subjects";
import { t } from "~/text";
import { subject } from "~/text/format";
import { Pending } from "~/ui/Page";

export type SharedAnswer = { question: string; citations: Got<"Citation">[] };
type Props = {
  /** Of the run or conversation. */
  id: string;
  load: () => Promise<SharedAnswer[]>;
  readers: string[];
};

/** Lists the answers that draw on sources which the chosen readers may not open. */
export function Disclosures({ id, load, readers }: Props) {
  const named = readers.filter(isResolved);
  const audience = named.length ? named : ["everyone"];
  const { data, error } = useQuery({
    queryKey: ["disclosures", id, audience],
    queryFn: async () => findDisclosures(await load(), audience),
  });
  if (!data) return <Pending error={error} />;
  if (!data.length) return null;
  return (
    <section aria-label={t("share.discloses")} className="card flex flex-col gap-2 bg-tint p-3">
      <h3 className="text-sm">{t("share.discloses")}</h3>
      <ul className="flex max-h-56 flex-col gap-2 overflow-y-auto" tabIndex={0}>
        {data.map(({ question, documents }, index) => (
          <li key={index} className="wrap-anywhere">
            <p className="line-clamp-2 font-medium">{question}</p>
            {[...documents].map(([document, hiddenFrom]) => (
              <p key={document}>
                {t("share.hidden_from", { document, readers: hiddenFrom.map(subject).join(", ") })}
              </p>
            ))}
          </li>
        ))}
      </ul>
    </section>
  );
}

async function findDisclosures(answers: SharedAnswer[], readers: string[]) {
  const hashes = new Set(answers.flatMap(({ citations }) => citations.map((each) => each.source_hash)));
  const body = { source_hashes: [...hashes], readers };
  const { disclosures } = await reply(api.POST("/api/v1/sources:findDisclosures", { body }));
  const hiddenFrom = new Map(disclosures.map((each) => [each.source_hash, each.hidden_from]));
  return answers.flatMap(({ question, citations }) => {
    const documents = new Map<string, string[]>();
    for (const { document, source_hash } of citations) {
      const subjects = hiddenFrom.get(source_hash);
      if (subjects) documents.set(document, subjects);
    }
    return documents.size ? [{ question, documents }] : [];
  });
}
