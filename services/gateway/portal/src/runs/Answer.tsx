import { Download, FileText, Info, Paperclip, Table2 } from "lucide-react";
import type { Got } from "~/api/client";
import { Evidence } from "~/evidence/Evidence";
import { withoutUnfinishedMarker } from "~/evidence/markers";
import { type Cited, citeTarget, handlersFor } from "~/evidence/targets";
import { t } from "~/text";
import { size } from "~/text/format";
import { Value } from "~/ui/controls";
import { Problem } from "~/ui/Problem";
import { Activity } from "./Activity";
import { ApprovalCard } from "./ApprovalCard";
import { Markdown } from "./Markdown";
import { RetryNotice } from "./RetryNotice";
import { answerOf, requestsOf, type Story, waitOf } from "./story";

type Props = {
  /** What is known without the story. */
  run: Pick<Got<"Run">, "id" | "output" | "citations"> & Partial<Got<"Run">>;
  story?: Story;
  onCite: (cited: Cited) => void;
  withActivity?: boolean;
};

/** All that a run has said and asked. */
export function Answer({ story, onCite, withActivity = true, ...given }: Props) {
  const run = story?.isOver && story.run ? story.run : given.run;
  const text = story && (story.isOver || !run.output) ? answerOf(story) : run.output;
  const citable: Cited[] =
    run.citations.length || !story || story.isOver ? run.citations : [...story.sources.values()];
  const evidence = (text === run.output && run.evidence) || undefined;
  const isStreaming = story !== undefined && !story.isOver && !run.output;
  const wait = story && waitOf(story);
  const handlers = handlersFor((target) => {
    const cited = citeTarget(target, { text, citations: citable, evidence });
    if (cited) onCite(cited);
  });
  return (
    <div className="flex min-w-0 flex-col gap-3">
      {story && withActivity && <Activity story={story} />}
      {wait && <RetryNotice wait={wait} />}
      {story && requestsOf(story).map((approval) => <ApprovalCard key={approval.id} approval={approval} />)}
      {story?.notices.map((notice, index) => (
        <p key={index} className="flex gap-2 text-dim">
          <Info className="mt-0.5" /> {notice}
        </p>
      ))}
      {run.structured_output != null && (!text || /^[[{]/.test(text)) ? (
        <Value value={run.structured_output} />
      ) : (
        text && (
          <div {...handlers}>
            <Markdown
              text={isStreaming ? withoutUnfinishedMarker(text) : text}
              citable={citable.map((each) => each.number).join()}
              evidence={evidence}
            />
          </div>
        )
      )}
      <Problem error={run.error} />
      {run.status === "cancelled" && !run.error && <p className="text-dim">{t("chat.stopped")}</p>}
      <Artifacts runId={run.id} artifacts={story ? [...story.artifacts.values()] : (run.artifacts ?? [])} />
      <Sources citations={run.citations} onCite={onCite} />
      {evidence && <Evidence evidence={evidence} text={text} onCite={onCite} />}
    </div>
  );
}

function SourceIcon({ kind }: Pick<Got<"Citation">, "kind">) {
  if (kind === "query" || kind === "metric") return <Table2 className="text-dim" />;
  if (kind === "attachment") return <Paperclip className="text-dim" />;
  return <FileText className="text-dim" />;
}

function Sources({ citations, onCite }: { citations: Got<"Citation">[]; onCite: Props["onCite"] }) {
  if (!citations.length) return null;
  return (
    <ul aria-label={t("source.all")} className="flex flex-wrap gap-2">
      {citations.map((citation) => (
        <li key={citation.number} className="max-w-full">
          <button
            type="button"
            className="btn max-w-full text-xs font-normal"
            onClick={() => onCite(citation)}
          >
            <span className="font-medium text-accent">{citation.number}</span>
            <SourceIcon kind={citation.kind} />
            <span className="truncate">{citation.title || citation.document}</span>
            {citation.page && <span className="text-dim">{t("source.page", { number: citation.page })}</span>}
          </button>
        </li>
      ))}
    </ul>
  );
}

function Artifacts({ runId, artifacts }: { runId: string; artifacts: Got<"Artifact">[] }) {
  if (!artifacts.length) return null;
  const url = (artifact: Got<"Artifact">) => `/api/v1/runs/${runId}/artifacts/${artifact.sha256}`;
  const pictures = artifacts.filter(({ name }) => /\.(png|jpe?g|gif|webp)$/i.test(name)).slice(0, 8);
  return (
    <>
      {pictures.map((picture) => (
        <img
          key={picture.name}
          src={url(picture)}
          alt={picture.name}
          className="max-h-96 max-w-full self-start rounded-lg border bg-white p-2"
        />
      ))}
      <ul aria-label={t("run.artifacts")} className="flex flex-wrap gap-2">
        {artifacts.map((artifact) => (
          <li key={artifact.name} className="max-w-full">
            <a href={url(artifact)} download className="btn max-w-full text-xs font-normal">
              <Download /> <span className="truncate">{artifact.name}</span>{" "}
              <span className="text-dim">{size(artifact.size_bytes)}</span>
            </a>
          </li>
        ))}
      </ul>
    </>
  );
}
