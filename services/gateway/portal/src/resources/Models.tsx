import { useMutation } from "@tanstack/react-query";
import { CircleCheck, Cpu, PlugZap } from "lucide-react";
import { api, reply, type Schemas } from "~/api/client";
import { described, type Field, sharing, type Values } from "~/forms/fields";
import { t, word } from "~/text";
import { Badge, Button } from "~/ui/controls";
import { Spinner } from "~/ui/Page";
import { Problem } from "~/ui/Problem";
import { Beside, type Managed, Manager } from "./Manager";

type Model = Schemas["Model"];
const chats = (model: Values) => (model.purpose ?? "chat") === "chat";
const embeds = (model: Values) => model.purpose === "embedding";
const isRemote = (model: Values) => model.provider !== "onnx";

export const connectionFields: Field<Model>[] = [
  { name: "provider", type: "select", options: ["openai", "anthropic", "google", "onnx"], required: true },
  { name: "model", required: true, hint: "hint.model" },
  { name: "base_url", hint: "hint.base_url", when: isRemote },
  { name: "api_key", type: "secret", hint: "hint.secret", when: isRemote },
];

const models: Managed<"Model"> = {
  kind: "Model",
  icon: Cpu,
  permission: "administer",
  blank: { provider: "openai", purpose: "chat", readers: ["everyone"] },
  fields: [
    { name: "purpose", type: "select", options: ["chat", "embedding", "reranking"] },
    ...connectionFields,
    { name: "default", type: "switch", when: chats },
    sharing[0],
    { ...described, advanced: true },
    { name: "fallback", type: "name", of: "Model", none: "option.none", advanced: true, when: chats },
    ...(["temperature", "context_tokens", "max_output_tokens", "input_price", "output_price"] as const).map(
      (name) => ({ name, type: "number" as const, advanced: true, when: chats }),
    ),
    { name: "timeout_seconds", type: "number", example: "120", advanced: true },
    { name: "languages", type: "names", advanced: true, when: (model) => !chats(model) },
    {
      name: "max_input_tokens",
      type: "number",
      example: "256",
      advanced: true,
      when: (model) => !chats(model),
    },
    { name: "query_prefix", advanced: true, when: embeds },
    { name: "document_prefix", advanced: true, when: embeds },
    {
      name: "pooling",
      type: "select",
      options: ["mean", "cls"],
      blank: "form.default",
      advanced: true,
      when: embeds,
    },
    { name: "takes_images", type: "switch", advanced: true, when: embeds },
  ],
  consequence: (model) => (model.default ? t("delete.default_model") : undefined),
  columns: [
    [t("field.provider"), (model) => word("option", model.provider)],
    [t("field.model"), (model) => model.model],
    [t("field.purpose"), (model) => word("option", model.purpose ?? "chat")],
    ["", (model) => model.default && <Badge tone="good">{t("form.default")}</Badge>],
  ],
  Aside: ({ typed }) => (
    <Beside title={t("trial.title")}>
      <p className="text-dim">{t("trial.model_about")}</p>
      <ModelCheck model={typed} />
    </Beside>
  ),
};

export function ModelCheck({ model }: { model: Model }) {
  const check = useMutation({
    mutationFn: (tried: Model) =>
      reply(api.POST("/api/v1/models:check", { body: { ...tried, name: tried.name || "new" } })),
  });
  const result = check.variables === model ? check.data : undefined;
  return (
    <>
      <div className="flex flex-wrap items-center gap-3">
        <Button icon={PlugZap} disabled={check.isPending} onClick={() => check.mutate(model)}>
          {t("trial.check")}
        </Button>
        <p role="status" className="flex items-center gap-1.5 text-good">
          {check.isPending && <Spinner />}
          {result && !result.error && (
            <>
              <CircleCheck /> {t("trial.works", { seconds: result.seconds.toFixed(1) })}
            </>
          )}
        </p>
      </div>
      <Problem error={check.error ?? result?.error} />
    </>
  );
}

export default () => <Manager managed={models} title={t("nav.models")} />;
