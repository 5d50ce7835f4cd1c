/** Shares a run or conversation, and first says which of its answers draw on limited sources. */
import { useQuery } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { api, type Got, reply } from "~/api/client";
import { ShareButton } from "~/forms/ShareButton";
import { isResolved } from "~/forms/subjects";
import { t } from "~/text";
import { subject } from "~/text/format";
import { Pending } from "~/ui/Page";

export type SharedAnswer = Pick<
  Got<"Turn">,
  "run_id" | "question" | "citations" | "unreadable_citations" | "evidence"
>;
/** For each of an answer's limited documents, the readers who may not open it. */
type Disclosure = { answer: SharedAnswer; documents: Map<string, string[]> };
type Props = {
  /** Of the run or conversation. */
  id: string;
  readers: string[];
  load: () => Promise<SharedAnswer[]>;
  share: (readers: string[]) => Promise<unknown>;
  quiet?: boolean;
};

export function ShareAnswers({ id, readers, load, share, quiet }: Props) {
  const shown = useRef(new Set<string>());
  // A name that was typed just before Save can bring up a document that the list has not shown yet.
  const shareOnceShown = async (chosen: string[]) => {
    const seen = new Set(shown.current); // the list may catch up while this waits
    const disclosures = chosen.length ? await findDisclosures(await load(), chosen) : [];
    if (keysOf(disclosures).some((key) => !seen.has(key))) throw new Error(t("share.review"));
    return share(chosen);
  };
  return (
    <ShareButton
      {...{ readers, quiet }}
      act={shareOnceShown}
      preview={(chosen) => <Disclosures {...{ id, load }} readers={chosen} shown={shown.current} />}
    />
  );
}

function Disclosures({
  id,
  load,
  readers,
  shown,
}: Pick<Props, "id" | "load" | "readers"> & { shown: Set<string> }) {
  const named = readers.filter(isResolved);
  const audience = named.length ? named : ["everyone"];
  const { data, error } = useQuery({
    queryKey: ["disclosures", id, audience],
    queryFn: async () => findDisclosures(await load(), audience),
  });
  useEffect(() => {
    for (const key of keysOf(data ?? [])) shown.add(key);
  }, [data, shown]);
  if (!data) return <Pending error={error} />;
  if (!data.length) return null;
  return (
    <section aria-label={t("share.discloses")} className="card flex flex-col gap-2 bg-tint p-3">
      <h3 className="text-sm">{t("share.discloses")}</h3>
      <ul className="flex max-h-56 flex-col gap-2 overflow-y-auto" tabIndex={0}>
        {data.map(({ answer, documents }) => (
          <li key={answer.run_id} className="wrap-anywhere">
            <p className="line-clamp-2 font-medium">{answer.question}</p>
            {[...documents].map(([document, hiddenFrom]) => (
              <p key={document}>
                {t("share.hidden_from", { document, readers: hiddenFrom.map(subject).join(", ") })}
              </p>
            ))}
            {answer.unreadable_citations > 0 && <p>{t("share.unopenable")}</p>}
          </li>
        ))}
      </ul>
    </section>
  );
}

function keysOf(disclosures: Disclosure[]): string[] {
  return disclosures.flatMap(({ answer, documents }) => [
    answer.run_id,
    ...[...documents.keys()].map((document) => `${answer.run_id} ${document}`),
  ]);
}

/** Returns the hashes of the sources that an answer cites, or was found to rest on without citing them. */
function hashesBehind({ citations, evidence }: SharedAnswer): Set<string> {
  const supported = evidence?.statements.filter(({ status }) => status === "supported") ?? [];
  const operands = evidence?.calculations.flatMap((calculation) => calculation.operands) ?? [];
  const places = [...citations, ...supported, ...(evidence?.supports ?? []), ...operands];
  return new Set(places.map((place) => place.source_hash).filter(Boolean));
}

async function documentOf(source_hash: string, { citations }: SharedAnswer): Promise<string> {
  const citation = citations.find((each) => each.source_hash === source_hash);
  const params = { path: { source_hash } };
  return (citation ?? (await reply(api.GET("/api/v1/sources/{source_hash}", { params })))).document;
}

async function findDisclosures(answers: SharedAnswer[], readers: string[]): Promise<Disclosure[]> {
  const hashes = new Set(answers.flatMap((answer) => [...hashesBehind(answer)]));
  const body = { source_hashes: [...hashes], readers };
  const { disclosures } = await reply(api.POST("/api/v1/sources:findDisclosures", { body }));
  const hiddenFrom = new Map(disclosures.map((each) => [each.source_hash, each.hidden_from]));
  const found: Disclosure[] = [];
  for (const answer of answers) {
    const documents = new Map<string, string[]>();
    for (const hash of hashesBehind(answer)) {
      const subjects = hiddenFrom.get(hash);
      if (subjects) documents.set(await documentOf(hash, answer), subjects);
    }
    if (documents.size || answer.unreadable_citations) found.push({ answer, documents });
  }
  return found;
}
