/** The fields that say where a model is, with a preset for each well-known server. */
import { useMutation } from "@tanstack/react-query";
import { ListRestart } from "lucide-react";
import { api, reply, type Schemas } from "~/api/client";
import type { CustomProps, Field, Values } from "~/forms/fields";
import { t, word } from "~/text";
import { Button } from "~/ui/controls";
import { Problem } from "~/ui/Problem";

type Model = Schemas["Model"];
type Preset = Pick<Model, "provider" | "profile" | "base_url">;

const compatible = (profile: Model["profile"], base_url: string): Preset => ({
  provider: "openai",
  profile,
  base_url,
});

/** Each is named for its profile, or else its provider. */
const PRESETS: Record<string, Preset> = {
  openai: { provider: "openai" },
  anthropic: { provider: "anthropic" },
  google: { provider: "google" },
  azure: { provider: "azure" },
  bedrock: { provider: "bedrock" },
  vertex: { provider: "vertex" },
  ollama: compatible("ollama", "http://127.0.0.1:11434/v1"),
  vllm: compatible("vllm", "http://127.0.0.1:8000/v1"),
  deepseek: compatible("deepseek", "https://api.deepseek.com"),
  openrouter: compatible("openrouter", "https://openrouter.ai/api/v1"),
  together: compatible("together", "https://api.together.xyz/v1"),
  fireworks: compatible("fireworks", "https://api.fireworks.ai/inference/v1"),
  moonshot: compatible("moonshot", "https://api.moonshot.ai/v1"),
  alibaba: compatible("alibaba", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"),
  onnx: { provider: "onnx" },
};

export const profiles = ["openai", ...Object.values(PRESETS).flatMap(({ profile }) => profile ?? [])];
export const presetOf = (model: Values) => String(model.profile ?? model.provider);
export const isRemote = (model: Values) => model.provider !== "onnx";
export const hasProvider =
  (...providers: Model["provider"][]) =>
  (model: Values) =>
    providers.includes(model.provider as Model["provider"]);

const isCloud = hasProvider("azure", "bedrock", "vertex");

export const connectionFields: Field<Model>[] = [
  { name: "provider", type: "custom", Input: PresetInput, required: true },
  { name: "base_url", hint: "hint.base_url", when: isRemote },
  { name: "api_version", hint: "hint.api_version", when: hasProvider("azure") },
  { name: "project", when: hasProvider("vertex") },
  { name: "region", when: hasProvider("bedrock", "vertex") },
  { name: "access_key_id", hint: "hint.bedrock_key", when: hasProvider("bedrock") },
  {
    name: "api_key",
    type: "secret",
    hint: (model) => (isCloud(model) ? "hint.cloud_key" : "hint.secret"),
    when: isRemote,
  },
  {
    name: "model",
    type: "custom",
    Input: ModelInput,
    required: true,
    hint: (model) => (model.provider === "azure" ? "hint.deployment" : "hint.model"),
  },
];

function PresetInput({ values, onChange, ...rest }: CustomProps) {
  return (
    <select
      {...rest}
      className="input"
      value={presetOf(values)}
      onChange={({ target }) =>
        onChange({ ...values, profile: null, base_url: "", ...PRESETS[target.value] })
      }
    >
      {Object.keys(PRESETS).map((name) => (
        <option key={name} value={name}>
          {word("option", name)}
        </option>
      ))}
    </select>
  );
}

/** The server is asked only at a click, so that no key goes to a half-typed address. */
function ModelInput({ values, onChange, ...rest }: CustomProps) {
  const discovery = useMutation({
    mutationFn: (body: Model) => reply(api.POST("/api/v1/models:discover", { body })),
  });
  const isCurrent = discovery.variables && serverOf(discovery.variables) === serverOf(values);
  const result = isCurrent ? discovery.data : undefined;
  const name = String(values.model ?? "");
  const choose = (model: string) => onChange({ ...values, model });
  return (
    <>
      <div className="flex gap-2">
        <input
          {...rest}
          className="input"
          autoComplete="off"
          value={name}
          onChange={({ target }) => choose(target.value)}
        />
        {isRemote(values) && (
          <Button
            icon={ListRestart}
            disabled={discovery.isPending}
            onClick={() => discovery.mutate(values as Model)}
          >
            {t("discover.list")}
          </Button>
        )}
      </div>
      {result && !result.error && (
        <select
          className="input"
          aria-label={t("discover.models")}
          value={result.models.includes(name) ? name : ""}
          onChange={({ target }) => choose(target.value)}
        >
          <option value="" disabled>
            {t("discover.found", { count: result.models.length })}
          </option>
          {result.models.map((each) => (
            <option key={each}>{each}</option>
          ))}
        </select>
      )}
      <Problem error={isCurrent ? (discovery.error ?? result?.error) : undefined} />
    </>
  );
}

const serverOf = ({ provider, base_url, region, purpose }: Values) =>
  JSON.stringify([provider, base_url, region, purpose]);
