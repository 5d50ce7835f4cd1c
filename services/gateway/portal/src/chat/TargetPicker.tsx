import type { Got, Schemas } from "~/api/client";
import { t } from "~/text";

export type Target = Pick<Schemas["CreateRunRequest"], "agent" | "collections" | "mode" | "draft" | "paths">;
type Named = { name: string }[];

const names = (resources: Named) => resources.map(({ name }) => name).slice(0, 100);
const remembered = (): Target => JSON.parse(localStorage.getItem("target") ?? "{}");

/** What the conversation last went to, or what was picked last, or else all documents. */
export function usualTarget(
  agent: string | undefined,
  latest: Got<"Run"> | undefined,
  agents: Named,
  collections: Named,
): Target {
  const last: Target = latest
    ? { agent: latest.agent ?? undefined, collections: latest.collections, mode: latest.mode ?? undefined }
    : remembered();
  const wanted = agent ?? last.agent;
  if (agents.some(({ name }) => name === wanted))
    return { agent: wanted, mode: wanted === last.agent ? last.mode : undefined };
  const still = last.collections?.filter((name) => names(collections).includes(name));
  if (!collections.length) return { agent: agents[0]?.name };
  return {
    collections: still?.length === 1 ? still : names(collections),
    mode: last.agent ? undefined : last.mode,
  };
}

type Props = {
  target: Target;
  agents: Got<"Agent">[];
  collections: Named;
  onChange: (target: Target) => void;
};

export function TargetPicker({ target, agents, collections, onChange }: Props) {
  const change = (next: Target) => {
    localStorage.setItem("target", JSON.stringify(next));
    onChange(next);
  };
  const option = (label: string, each: Target) => (
    <option key={label} value={JSON.stringify(each)}>
      {label}
    </option>
  );
  const look =
    "h-8 min-w-0 max-w-44 truncate rounded-lg bg-card px-1.5 text-dim hover:bg-tint field-sizing-content";
  return (
    <>
      <select
        aria-label={t("chat.target")}
        className={look}
        value={JSON.stringify({ agent: target.agent, collections: target.collections })}
        onChange={(event) => change(JSON.parse(event.target.value))}
      >
        {collections.length > 1 && option(t("chat.all_documents"), { collections: names(collections) })}
        {agents.length > 0 && (
          <optgroup label={t("nav.agents")}>
            {agents.map(({ name }) => option(name, { agent: name }))}
          </optgroup>
        )}
        {collections.length > 0 && (
          <optgroup label={t("field.collections")}>
            {collections.map(({ name }) => option(name, { collections: [name] }))}
          </optgroup>
        )}
      </select>
      {agents.find(({ name }) => name === target.agent)?.mode !== "workflow" && (
        <select
          aria-label={t("field.mode")}
          className={look}
          value={target.mode ?? ""}
          onChange={(event) =>
            change({ ...target, mode: (event.target.value || undefined) as Target["mode"] })
          }
        >
          <option value="">{t("chat.usual_mode")}</option>
          {(["classic", "agentic", "research"] as const).map((mode) => (
            <option key={mode} value={mode}>
              {t(`option.${mode}`)}
            </option>
          ))}
        </select>
      )}
    </>
  );
}
