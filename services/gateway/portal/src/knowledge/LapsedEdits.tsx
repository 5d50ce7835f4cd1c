import { api, type Got, useAction } from "~/api/client";
import { blocksIn, Excerpt } from "~/passages/Excerpt";
import { t } from "~/text";
import { Badge, Button } from "~/ui/controls";
import { Problem } from "~/ui/Problem";

type Props = { collection: string; path: string; passages: Got<"Passage">[] };

/** The hidden and edited passages that a newer version changed, so that an editor can make those edits again. */
export function LapsedEdits({ collection, path, passages }: Props) {
  const dismiss = useAction(() =>
    api.POST("/api/v1/collections/{collection}/passages:dismissLapsedEdits", {
      params: { path: { collection } },
      body: { path },
    }),
  );
  if (!passages.length) return null;
  return (
    <section
      aria-label={t("knowledge.lapsed")}
      className="card flex max-w-3xl flex-col gap-3 border-warn p-4"
    >
      <h2>{t("knowledge.lapsed")}</h2>
      <p className="text-dim">{t("knowledge.lapsed_about")}</p>
      {passages.map(({ id, disabled, text, headings, caption, questions }) => (
        <div key={id} className="flex flex-col items-start gap-1 border-l-2 pl-3">
          <Badge tone="warn">{t(disabled ? "knowledge.was_hidden" : "knowledge.was_edited")}</Badge>
          <Excerpt
            blocks={blocksIn({ headings, text: [text, caption, ...questions].join("\n") })}
            className="max-w-full"
          />
        </div>
      ))}
      <Problem error={dismiss.error} />
      <Button className="self-start" disabled={dismiss.isPending} onClick={() => dismiss.mutate()}>
        {t("knowledge.dismiss")}
      </Button>
    </section>
  );
}
