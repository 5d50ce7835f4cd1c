import { ListChecks, Play, Upload } from "lucide-react";
import { useState } from "react";
import { api, type Got, reply, useAction, usePages } from "~/api/client";
import { base64Of } from "~/api/files";
import { described, type Field, sharing } from "~/forms/fields";
import { targetOf } from "~/publishing/useVersions";
import { type AsideProps, Beside, type Managed, Manager } from "~/resources/Manager";
import { t, word } from "~/text";
import { time } from "~/text/format";
import { Button, FileButton } from "~/ui/controls";
import { Problem } from "~/ui/Problem";
import { More } from "~/ui/Table";
import { AddToTests } from "./AddToTests";
import { Comparison, nameOf } from "./Comparison";

const asked: Field = {
  name: "",
  label: "field.given",
  type: "choice",
  fields: [
    { name: "question", type: "area", blank: "" },
    { name: "inputs", type: "json", blank: {} },
  ],
};
const checks: Field[] = [
  { name: "expected_text", type: "names" },
  { name: "expected_sources", type: "names", advanced: true },
  {
    name: "verdict",
    type: "select",
    options: ["verified", "degraded", "withheld", "not_applicable"],
    blank: "option.any",
    advanced: true,
  },
  { name: "assertion", type: "expression", example: "run.usage.total_tokens < 5000", advanced: true },
  { name: "judge", label: "field.requirement", type: "area", advanced: true },
  { name: "recordings", type: "json", hint: "hint.recordings", advanced: true },
  { name: "name", advanced: true },
];

const testSets: Managed<"TestSet"> = {
  kind: "TestSet",
  icon: ListChecks,
  permission: "build",
  fields: [
    {
      name: "",
      label: "field.tests",
      type: "choice",
      fields: [
        { name: "agent", type: "name", of: "Agent", required: true, blank: "" },
        { name: "workflow", type: "name", of: "Workflow", required: true, blank: "" },
      ],
    },
    { name: "gates_publishing", type: "switch" },
    { name: "cases", label: "field.test_cases", type: "rows", fields: [asked, ...checks] },
    { name: "judge_model", type: "name", of: "Model", advanced: true },
    { ...described, advanced: true },
    ...sharing.map((field) => ({ ...field, advanced: true })),
  ],
  columns: [
    [t("field.tests"), ({ agent, workflow }) => agent || workflow],
    [t("field.test_cases"), ({ cases }) => cases.length],
    [t("field.gates_publishing"), ({ gates_publishing }) => gates_publishing && "✓"],
  ],
  Aside: Evaluations,
};

function Evaluations({ saved, isSaved }: AsideProps<"TestSet">) {
  return (
    <Beside title={t("tests.evaluations")}>
      {!(saved && isSaved) && (
        <p className="text-dim">{t(saved ? "trial.save_changes" : "trial.save_first")}</p>
      )}
      {saved && <Results testSet={saved} isSaved={isSaved} />}
      {saved && <Feedback testSet={saved} />}
    </Beside>
  );
}

function Results({ testSet: { name }, isSaved }: { testSet: Got<"TestSet">; isSaved: boolean }) {
  const [picked, pick] = useState<string>();
  const { items } = usePages(
    ["evaluations", name],
    (page_token) =>
      reply(api.GET("/api/v1/evaluations", { params: { query: { test_set: name, page_token } } })),
    (page) => page.evaluations,
    (shown) => shown.some(({ status }) => status === "running") && 1000,
  );
  const start = useAction(
    () => reply(api.POST("/api/v1/evaluations", { body: { test_set: name, draft: true } })),
    ({ id }) => pick(id),
  );
  const load = useAction(async ([file]: File[]) =>
    api.POST("/api/v1/test-sets/{name}:import", {
      params: { path: { name } },
      body: { file_name: file?.name, content: file && (await base64Of(file)) },
    }),
  );
  const shown = picked ?? items?.[0]?.id;
  return (
    <>
      <div className="flex flex-wrap gap-2">
        <Button icon={Play} look="primary" disabled={start.isPending} onClick={() => start.mutate()}>
          {t("tests.run")}
        </Button>
        <FileButton icon={Upload} disabled={!isSaved} title={t("hint.import_cases")} onFiles={load.mutate}>
          {t("tests.import")}
        </FileButton>
      </div>
      <Problem error={start.error ?? load.error} />
      {shown && (
        <>
          <select
            aria-label={t("tests.evaluations")}
            className="input"
            value={shown}
            onChange={({ target }) => pick(target.value)}
          >
            {items?.map(({ id, candidate, status, create_time }) => (
              <option key={id} value={id}>
                {[candidate && nameOf(candidate), word("status", status), time(create_time)].join(" · ")}
              </option>
            ))}
          </select>
          <Comparison id={shown} />
        </>
      )}
    </>
  );
}

function Feedback({ testSet }: { testSet: Got<"TestSet"> }) {
  const target = targetOf(testSet);
  const { items, more } = usePages(
    ["feedback", target],
    (page_token) => reply(api.GET("/api/v1/feedback", { params: { query: { ...target, page_token } } })),
    (page) => page.runs,
  );
  const unused = items?.filter(({ id }) => !testSet.cases.some(({ from_run }) => from_run === id));
  if (!unused?.length) return null;
  return (
    <>
      <h3>{t("tests.feedback")}</h3>
      {unused.map(({ id, question, output, feedback }) => (
        <div key={id} className="flex flex-col items-start gap-1 border-t pt-3 wrap-anywhere">
          <p className="line-clamp-2 font-medium">{question}</p>
          <p className="line-clamp-3 text-dim">{output}</p>
          <p>
            {[t(feedback?.rating === "bad" ? "chat.bad" : "chat.good"), feedback?.comment]
              .filter(Boolean)
              .join(": ")}
          </p>
          <AddToTests runId={id} testSet={testSet.name} />
        </div>
      ))}
      <More more={more} />
    </>
  );
}

export default () => <Manager managed={testSets} title={t("nav.tests")} />;
