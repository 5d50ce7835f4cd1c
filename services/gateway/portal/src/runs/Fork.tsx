import { Link, useNavigate } from "@tanstack/react-router";
import { Play } from "lucide-react";
import { useState } from "react";
import { ApiError, api, type Got, reply, type Schemas, useAction } from "~/api/client";
import { Fields } from "~/forms/Fields";
import type { Values } from "~/forms/fields";
import { t } from "~/text";
import { Button } from "~/ui/controls";
import { FormDialog } from "~/ui/Dialog";
import { Problem } from "~/ui/Problem";
import type { Step } from "./lanes";
import { useStateAt } from "./StateSlider";
import { titleOf } from "./Timeline";

type Run = Got<"Run">;

const forkOf = ({ id }: Run, body: Schemas["ForkRunRequest"]) =>
  reply(api.POST("/api/v1/runs/{id}:fork", { params: { path: { id } }, body }));

const wouldRepeatWrites = (error: unknown) => error instanceof ApiError && error.code === 409;

export function Fork({ run, step, onClose }: { run: Run; step: Step; onClose: () => void }) {
  const navigate = useNavigate();
  const before = useStateAt(run, step, true).data?.state as Values | undefined;
  const [options, setOptions] = useState<{ state?: unknown; draft?: boolean; repeat_writes?: boolean }>({});
  const [needsConfirmation, setNeedsConfirmation] = useState(false);
  const fork = () => {
    const edits = Object.entries(options.state ?? {}).filter(
      ([key, value]) => JSON.stringify(value) !== JSON.stringify(before?.[key]),
    );
    const body = {
      step: step.number,
      draft: options.draft || undefined,
      state: edits.length ? Object.fromEntries(edits) : undefined,
      repeat_writes: options.repeat_writes ?? false,
    };
    return forkOf(run, body).catch((error) => {
      if (wouldRepeatWrites(error)) setNeedsConfirmation(true);
      throw error;
    });
  };
  return (
    <FormDialog
      title={t("run.fork_from", { name: titleOf(step) })}
      submit={t("run.start_fork")}
      act={fork}
      onDone={({ id }) => navigate({ to: "/runs/$id", params: { id } })}
      onClose={onClose}
    >
      <p className="text-dim">{t("run.fork_about")}</p>
      <Fields
        fields={[
          { name: "state", label: "run.state", type: "json", when: () => before },
          { name: "draft", label: "run.use_draft", type: "switch", when: () => run.workflow },
          {
            name: "repeat_writes",
            label: "run.repeat_writes",
            hint: "run.repeat_writes_about",
            type: "switch",
            when: () => needsConfirmation,
          },
        ]}
        values={{ state: before, ...options }}
        onChange={setOptions}
      />
    </FormDialog>
  );
}

export function ResumeButton({ run }: { run: Run }) {
  const navigate = useNavigate();
  const open = ({ id }: Run) => navigate({ to: "/runs/$id", params: { id } });
  const resume = useAction(() => forkOf(run, {}), open);
  return (
    <>
      <Button
        icon={Play}
        look={run.successors.length ? undefined : "primary"}
        onClick={() => resume.mutate()}
      >
        {t("run.resume")}
      </Button>
      {wouldRepeatWrites(resume.error) ? (
        <FormDialog
          title={t("run.resume")}
          submit={t("run.repeat_writes")}
          danger
          act={() => forkOf(run, { repeat_writes: true })}
          onDone={open}
          onClose={resume.reset}
        >
          <Problem error={resume.error} />
          <p className="text-dim">{t("run.repeat_writes_about")}</p>
        </FormDialog>
      ) : (
        <Problem error={resume.error} className="w-full" />
      )}
    </>
  );
}

/** Links to the runs that were forked from a run. */
export function Successors({ ids }: { ids: string[] }) {
  return ids.map((id, index) => (
    <Link key={id} to="/runs/$id" params={{ id }} className="link">
      {ids.length > 1 ? t("run.successor_number", { number: index + 1 }) : t("run.successor")}
    </Link>
  ));
}
