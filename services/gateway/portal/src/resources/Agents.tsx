import { Link } from "@tanstack/react-router";
import { Bot, RotateCcw } from "lucide-react";
import { useState } from "react";
import { useMe } from "~/api/me";
import { SourceDialog } from "~/chat/SourcePanel";
import { Thread } from "~/chat/Thread";
import type { Cited } from "~/evidence/targets";
import { documentFilter } from "~/forms/documentFilter";
import { described, sharing, type Values } from "~/forms/fields";
import { Publishing } from "~/publishing/Publishing";
import { t, word } from "~/text";
import { subject } from "~/text/format";
import { IconButton } from "~/ui/controls";
import { guards, judgeModel } from "./checks";
import { type AsideProps, Beside, type Managed, Manager } from "./Manager";

export const builtInTools = ["fetch_url", "run_python", "remember", "recall", "schedule"];
const isFlow = (agent: Values) => agent.mode === "workflow" || (!agent.mode && Boolean(agent.workflow));
const thinks = (agent: Values) => !isFlow(agent);

const agents: Managed<"Agent"> = {
  kind: "Agent",
  icon: Bot,
  permission: "build",
  fields: [
    described,
    {
      name: "mode",
      type: "select",
      options: ["classic", "agentic", "research", "workflow"],
      blank: "option.automatic",
      hint: "hint.mode",
    },
    { name: "workflow", type: "name", of: "Workflow", none: "option.none", when: isFlow },
    { name: "instructions", type: "area", when: thinks },
    { name: "collections", type: "names", of: "Collection", when: thinks },
    { name: "data_sources", type: "names", of: "DataSource", when: thinks },
    { name: "tools", type: "names", of: "Tool", also: builtInTools, when: thinks },
    { name: "model", type: "name", of: "Model", when: thinks },
    { name: "strict", type: "switch", hint: "hint.strict", when: thinks },
    ...sharing,
    { ...judgeModel, when: thinks },
    { ...guards, when: thinks },
    ...documentFilter,
    { name: "passages", type: "number", advanced: true },
    { name: "rephrase", type: "switch", advanced: true },
    { name: "output_schema", type: "schema", advanced: true },
    {
      name: "limits",
      type: "object",
      advanced: true,
      fields: [
        { name: "max_steps", type: "number", example: "30" },
        { name: "max_tokens", type: "number", example: "1000000" },
        { name: "max_cost", type: "number" },
        { name: "max_seconds", type: "number", example: "1800" },
      ],
    },
  ],
  columns: [
    [t("field.description"), (agent) => agent.description],
    [t("field.mode"), (agent) => word("option", agent.mode ?? "automatic")],
    [t("field.readers"), (agent) => agent.readers.map(subject).join(", ")],
    [
      "",
      ({ name }) => (
        <Link to="/chat/{-$id}" params={{ id: undefined }} search={{ agent: name }} className="btn">
          {t("nav.chat")}
        </Link>
      ),
    ],
  ],
  Aside: AgentTrial,
};

function AgentTrial({ saved, isSaved }: AsideProps<"Agent">) {
  const [conversation, setConversation] = useState<string>();
  const [cited, setCited] = useState<Cited>();
  const me = useMe();
  const seesDraft = Boolean(saved && me.mayEdit(saved));
  const mayEdit = seesDraft && me.may("build");
  return (
    <Beside title={t("trial.title")}>
      {!(saved && isSaved) && (
        <p className="text-dim">{t(saved ? "trial.save_changes" : "trial.save_first")}</p>
      )}
      {saved && isSaved && (
        <Publishing target={{ agent: saved.name }} draft={{ agent_definition: saved }} mayEdit={mayEdit} />
      )}
      {conversation && (
        <IconButton
          icon={RotateCcw}
          label={t("chat.new")}
          className="absolute top-3 right-3"
          onClick={() => setConversation(undefined)}
        />
      )}
      {saved && (
        <div className="-mx-5 -mb-5 flex h-[min(36rem,70dvh)] flex-col">
          <Thread
            key={conversation}
            isOwn
            isFixed
            draft={seesDraft}
            conversation={conversation}
            preferredAgent={saved.name}
            onStarted={setConversation}
            onCite={setCited}
          />
        </div>
      )}
      {cited && <SourceDialog cited={cited} onClose={() => setCited(undefined)} />}
    </Beside>
  );
}

export default () => <Manager managed={agents} title={t("nav.agents")} />;
