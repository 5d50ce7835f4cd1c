import { useQuery } from "@tanstack/react-query";
import { useParams } from "@tanstack/react-router";
import { ReactFlowProvider, useReactFlow } from "@xyflow/react";
import { ChevronRight, Maximize, Network, X, ZoomIn, ZoomOut } from "lucide-react";
import { type ReactNode, useMemo, useRef, useState } from "react";
import type { Got } from "~/api/client";
import { useMe } from "~/api/me";
import { get } from "~/api/resources";
import { Variables } from "~/forms/Formula";
import { lightsOf } from "~/runs/story";
import { useStory } from "~/runs/useStory";
import { t } from "~/text";
import { Button, IconButton } from "~/ui/controls";
import { Pending, useTitle } from "~/ui/Page";
import { Problem } from "~/ui/Problem";
import { Canvas, FIT } from "./Canvas";
import { Finding, Inspector } from "./Inspector";
import { kindOf } from "./kinds";
import { arranged } from "./layout";
import { labelOf } from "./NodeCard";
import { Palette } from "./Palette";
import { Settings } from "./Settings";
import { type Panel, Toolbar } from "./Toolbar";
import { Trial } from "./Trial";
import { useDraft } from "./useDraft";
import { useEditing } from "./useEditing";
import { variablesOf } from "./variables";

export default function Editor() {
  const { name } = useParams({ from: "/workflows/$name" });
  const { data, error } = useQuery({
    queryKey: ["draft", name],
    queryFn: () => get("Workflow", name),
    gcTime: 0,
    staleTime: "static",
  });
  useTitle(name);
  if (!data) return <Pending error={error} />;
  return (
    <ReactFlowProvider key={name}>
      <Workbench loaded={data} />
    </ReactFlowProvider>
  );
}

function Workbench({ loaded }: { loaded: Got<"Workflow"> }) {
  const me = useMe();
  const mayEdit = me.may("build") && me.mayEdit(loaded);
  const flow = useReactFlow();
  const canvas = useRef<HTMLDivElement>(null);
  const draft = useDraft(loaded);
  const { graph, trail, node, selected, select, edit, open, add, rename, reveal, error } = useEditing(
    draft,
    mayEdit,
    canvas,
  );
  const [panel, setPanel] = useState<Panel>();
  const [runId, setRunId] = useState<string>();
  const { story, error: lostRun } = useStory(runId);
  const lights = useMemo(() => story && lightsOf(story), [story]);
  const { findings } = draft.stored;
  const fit = () => requestAnimationFrame(() => requestAnimationFrame(() => flow.fitView(FIT)));
  const enter = (id?: string) => {
    open(id);
    fit();
  };
  const show = (next?: Panel) => {
    select(new Set());
    setPanel(next);
    if (next === "trial") fit();
  };
  const arrange = () => {
    edit?.(arranged);
    fit();
  };
  const shown = node ? "node" : panel;
  return (
    <>
      <Toolbar draft={draft} mayEdit={mayEdit} onPanel={show} onReplaced={enter} />
      <div className="flex min-h-0 flex-1 max-md:flex-col">
        {mayEdit && <Palette onAdd={add} />}
        <div ref={canvas} className="relative min-h-48 min-w-0 flex-1">
          <Canvas
            {...{ graph, findings, lights, selected }}
            onSelect={select}
            onEdit={edit}
            onDropKind={add}
            onOpen={enter}
          />
          {trail.length > 0 && (
            <nav
              aria-label={t("editor.trail")}
              className="card absolute top-3 left-3 flex items-center p-0.5"
            >
              {[undefined, ...trail].map((outer) => (
                <Button
                  key={outer?.id ?? ""}
                  icon={outer && ChevronRight}
                  look="quiet"
                  onClick={() => enter(outer?.id)}
                >
                  {outer ? labelOf(outer) : loaded.name}
                </Button>
              ))}
            </nav>
          )}
          <div className="card absolute bottom-3 left-3 flex p-0.5">
            <IconButton icon={ZoomOut} label={t("editor.zoom_out")} onClick={() => flow.zoomOut()} />
            <IconButton icon={ZoomIn} label={t("editor.zoom_in")} onClick={() => flow.zoomIn()} />
            <IconButton icon={Maximize} label={t("editor.fit")} onClick={fit} />
            {mayEdit && <IconButton icon={Network} label={t("editor.arrange")} onClick={arrange} />}
          </div>
          {mayEdit && graph.nodes?.length === 1 && (
            <p className="pointer-events-none absolute inset-x-6 bottom-20 text-center text-dim">
              {t("empty.canvas")}
            </p>
          )}
          <Problem error={error ?? lostRun} className="absolute inset-x-3 top-3" />
        </div>
        {node && (
          <Side key={node.id} title={t(`kind.${kindOf(node)}`)} onClose={() => select(new Set())}>
            <Variables value={variablesOf(draft.workflow)}>
              <Inspector
                {...{ node, graph }}
                findings={findings.filter((each) => each.node === node.id)}
                onEdit={edit}
                onRename={rename}
                onOpen={() => enter(node.id)}
              />
            </Variables>
          </Side>
        )}
        {/* Only hidden, so that its inputs last from one trial to the next. */}
        <Side title={t("editor.trial")} hidden={shown !== "trial"} onClose={show}>
          <Trial {...{ draft, story }} onStarted={setRunId} />
        </Side>
        {shown === "settings" && (
          <Side title={t("editor.settings")} onClose={show}>
            <Settings draft={draft} />
          </Side>
        )}
        {shown === "findings" && (
          <Side title={t("editor.findings")} onClose={show}>
            {!findings.length && <p className="text-dim">{t("empty.findings")}</p>}
            {findings.map((finding, index) => (
              <button
                key={index}
                type="button"
                className="card p-3 text-left hover:bg-side"
                onClick={() => finding.node && reveal(finding.node)}
              >
                <span className="caption">{finding.node}</span> <Finding finding={finding} />
              </button>
            ))}
          </Side>
        )}
      </div>
    </>
  );
}

function Side({
  title,
  hidden,
  onClose,
  children,
}: {
  title: string;
  hidden?: boolean;
  onClose: () => void;
  children: ReactNode;
}) {
  return (
    <section
      aria-label={title}
      hidden={hidden}
      className="flex min-h-0 shrink-0 flex-col max-md:h-3/5 max-md:border-t md:w-84 md:border-l"
    >
      <div className="flex items-center justify-between pt-2 pr-2 pl-4">
        <h2 className="text-base">{title}</h2>
        <IconButton icon={X} label={t("action.close")} onClick={() => onClose()} />
      </div>
      <div className="relative flex flex-1 scroll-pb-32 flex-col gap-4 overflow-y-auto p-4 pt-1" tabIndex={0}>
        {children}
      </div>
    </section>
  );
}
