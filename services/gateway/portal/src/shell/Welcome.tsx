import { useNavigate } from "@tanstack/react-router";
import { Check } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type Schemas, useAction } from "~/api/client";
import { useMe } from "~/api/me";
import { create, useResources } from "~/api/resources";
import { Composer } from "~/chat/Composer";
import { Fields } from "~/forms/Fields";
import { named } from "~/forms/fields";
import { Documents } from "~/knowledge/Documents";
import { ModelCheck } from "~/resources/Models";
import { connectionFields } from "~/resources/modelConnection";
import { type Key, t } from "~/text";
import { Button } from "~/ui/controls";
import { Form } from "~/ui/Dialog";
import { Page, Pending } from "~/ui/Page";
import { Problem } from "~/ui/Problem";

export default function Welcome() {
  const me = useMe();
  const navigate = useNavigate();
  const models = useResources("Model");
  const [chosen, setStep] = useState<number>();
  const [collection, setCollection] = useState("");
  if (!models.data) return <Pending error={models.error} />;
  const hasModel = models.data.some((model) => model.default);
  const step = chosen ?? (hasModel || !me.may("administer") ? 2 : 1);
  return (
    <Page title={t("welcome.title")} about={t("welcome.about")}>
      <ol className="flex max-w-3xl flex-col gap-3">
        <Step
          number={1}
          current={step}
          title="welcome.model"
          about={hasModel ? "welcome.model_done" : "welcome.model_about"}
          isDone={hasModel}
        >
          <FirstModel onDone={() => setStep(2)} />
        </Step>
        <Step number={2} current={step} title="welcome.files" about="welcome.files_about" isDone={step > 2}>
          {collection ? (
            <Documents collection={collection} mayEdit />
          ) : (
            <FirstCollection onDone={setCollection} />
          )}
          {collection && (
            <Button look="primary" className="self-start" onClick={() => setStep(3)}>
              {t("login.continue")}
            </Button>
          )}
        </Step>
        <Step number={3} current={step} title="welcome.ask" about="welcome.ask_about" isDone={false}>
          <Composer
            target={{ collections: [collection] }}
            onAsked={(run) =>
              navigate({ to: "/chat/{-$id}", params: { id: run.conversation_id ?? undefined } })
            }
          />
        </Step>
      </ol>
    </Page>
  );
}

type StepProps = {
  number: number;
  current: number;
  title: Key;
  about: Key;
  isDone: boolean;
  children: ReactNode;
};

function Step({ number, current, title, about, isDone, children }: StepProps) {
  const isCurrent = number === current;
  return (
    <li className="card flex gap-4 p-5" aria-current={isCurrent ? "step" : undefined}>
      <span
        className={`grid size-7 shrink-0 place-items-center rounded-full font-medium ${isCurrent || isDone ? "bg-accent text-on-accent" : "bg-tint text-dim"}`}
      >
        {isDone ? <Check /> : number}
      </span>
      <div className="flex min-w-0 flex-1 flex-col gap-4">
        <div>
          <h2 className="text-base">{t(title)}</h2>
          <p className="text-dim">{t(about)}</p>
        </div>
        {isCurrent && children}
      </div>
    </li>
  );
}

function FirstModel({ onDone }: { onDone: () => void }) {
  const [model, setModel] = useState<Schemas["Model"]>({
    name: "main",
    provider: "openai",
    default: true,
    readers: ["everyone"],
  });
  const save = useAction(() => create("Model", model), onDone);
  return (
    <Form onSubmit={save.mutate}>
      <Fields fields={connectionFields} values={model} onChange={setModel} />
      <ModelCheck model={model} />
      <Problem error={save.error} />
      <div className="flex gap-2">
        <Button type="submit" look="primary" disabled={save.isPending}>
          {t("welcome.save")}
        </Button>
        <Button look="quiet" onClick={onDone}>
          {t("welcome.skip")}
        </Button>
      </div>
    </Form>
  );
}

function FirstCollection({ onDone }: { onDone: (name: string) => void }) {
  const [collection, setCollection] = useState<Schemas["Collection"]>({ name: "documents" });
  const save = useAction(
    () => create("Collection", collection),
    ({ name }) => onDone(name),
  );
  return (
    <Form onSubmit={save.mutate}>
      <Fields fields={[named]} values={collection} onChange={setCollection} />
      <Problem error={save.error} />
      <Button type="submit" look="primary" className="self-start">
        {t("new.Collection")}
      </Button>
    </Form>
  );
}
