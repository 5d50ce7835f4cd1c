import { Link } from "@tanstack/react-router";
import { Play, Square } from "lucide-react";
import { useState } from "react";
import { api, reply, useAction } from "~/api/client";
import { useMe } from "~/api/me";
import { timeZone } from "~/api/timeZone";
import { SourceDialog } from "~/chat/SourcePanel";
import type { Cited } from "~/evidence/targets";
import { Fields } from "~/forms/Fields";
import type { Values } from "~/forms/fields";
import { declaredFields, defaultsOf } from "~/forms/schemas";
import { Answer } from "~/runs/Answer";
import type { Story } from "~/runs/story";
import { t } from "~/text";
import { Button, Status } from "~/ui/controls";
import { Form } from "~/ui/Dialog";
import { Problem } from "~/ui/Problem";
import { nodesOf } from "./graph";
import type { Draft } from "./useDraft";

type Props = { draft: Draft; story?: Story; onStarted: (runId: string) => void };

export function Trial({ draft, story, onStarted }: Props) {
  const seesDraft = useMe().mayEdit(draft.stored);
  const declared = nodesOf(draft.workflow).find((node) => node.start)?.start?.inputs ?? [];
  const [typed, setTyped] = useState<Values>({});
  const [free, setFree] = useState<{ inputs?: unknown }>({});
  const [cited, setCited] = useState<Cited>();
  const values = { ...defaultsOf(declared), ...typed };
  const start = useAction(
    async () => {
      await draft.save();
      const given = declared
        .map(({ name = "" }) => [name, values[name]])
        .filter(([, value]) => value !== null && value !== "");
      const inputs = declared.length ? Object.fromEntries(given) : free.inputs;
      return reply(
        api.POST("/api/v1/runs", {
          body: { workflow: draft.stored.name, draft: seesDraft || undefined, inputs, time_zone: timeZone },
        }),
      );
    },
    ({ id }) => onStarted(id),
  );
  const cancel = useAction((id: string) =>
    api.POST("/api/v1/runs/{id}:cancel", { params: { path: { id } } }),
  );
  const run = story?.run;
  return (
    <>
      <Form onSubmit={start.mutate}>
        <Fields fields={declaredFields(declared)} values={values} onChange={setTyped} />
        {!declared.length && (
          <Fields
            fields={[{ name: "inputs", type: "json", hint: "hint.free_inputs" }]}
            values={free}
            onChange={setFree}
          />
        )}
        <p className="text-xs text-dim">{t("editor.trial_is_real")}</p>
        <Problem error={start.error ?? cancel.error} />
        <Button type="submit" icon={Play} look="primary" disabled={start.isPending}>
          {t("editor.start_run")}
        </Button>
      </Form>
      {run && (
        <>
          <div className="flex min-h-12 items-center gap-2 border-t pt-4">
            <Status status={run.status} />
            <Link to="/runs/$id" params={{ id: run.id }} className="link mr-auto">
              {t("run.open")}
            </Link>
            {!story.isOver && (
              <Button icon={Square} onClick={() => cancel.mutate(run.id)}>
                {t("chat.stop")}
              </Button>
            )}
          </div>
          <Answer run={run} story={story} onCite={setCited} />
        </>
      )}
      {cited && <SourceDialog cited={cited} onClose={() => setCited(undefined)} />}
    </>
  );
}
