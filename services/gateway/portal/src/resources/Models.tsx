import { useMutation } from "@tanstack/react-query";
import { CircleCheck, Cpu, PlugZap } from "lucide-react";
import { api, reply, type Schemas } from "~/api/client";
import { described, sharing, type Values } from "~/forms/fields";
import { t, word } from "~/text";
import { Badge, Button } from "~/ui/controls";
import { Spinner } from "~/ui/Page";
import { Problem } from "~/ui/Problem";
import { Warnings } from "~/ui/Warnings";
import { Beside, type Managed, Manager } from "./Manager";
import { connectionFields, hasProvider, isRemote, presetOf, profiles } from "./modelConnection";

type Model = Schemas["Model"];
const chats = (model: Values) => (model.purpose ?? "chat") === "chat";
const embeds = (model: Values) => model.purpose === "embedding";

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
    {
      name: "reasoning_effort",
      type: "select",
      options: ["none", "minimal", "low", "medium", "high", "xhigh"],
      blank: "form.default",
      advanced: true,
      when: chats,
    },
    ...(["temperature", "context_tokens", "max_output_tokens", "input_price", "output_price"] as const).map(
      (name) => ({ name, type: "number" as const, advanced: true, when: chats }),
    ),
    { name: "timeout_seconds", type: "number", example: "120", advanced: true },
    {
      name: "profile",
      type: "select",
      options: profiles,
      blank: "form.default",
      hint: "hint.profile",
      advanced: true,
      when: hasProvider("openai"),
    },
    {
      name: "headers",
      type: "pairs",
      secret: true,
      hint: (model) => (model.has_headers ? "hint.stored_headers" : "hint.model_headers"),
      advanced: true,
      when: isRemote,
    },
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
    [t("field.provider"), (model) => word("option", presetOf(model))],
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
      <Warnings warnings={result?.limitations ?? []} />
    </>
  );
}

export default () => <Manager managed={models} title={t("nav.models")} />;
