import { type Change, diffLines } from "diff";
import { stringify } from "yaml";
import type { Schemas } from "~/api/client";
import { allEdges, allNodes, titleOf, type Workflow, withBody } from "~/editor/graph";
import { pruned } from "~/editor/yaml";
import { t } from "~/text";

export type Difference = { title: string; change: "added" | "removed" | "changed"; lines: Change[] };
export type Compared = Pick<Schemas["Version"], "workflow_definition" | "agent_definition" | "pins">;
type Part = [key: string, { title: string; text: string }];

const text = (value: object) => stringify(pruned(value), { sortMapEntries: true }).replace(/^{}\n$/, "");

function graphParts(workflow: Workflow): Part[] {
  const edges = allEdges(workflow).map(
    ({ source, exit, target }) => `${source}${exit ? ` (${exit})` : ""} → ${target}\n`,
  );
  const nodes = allNodes(workflow).map((node): Part => {
    const { id, position: _, ...settings } = withBody(node, () => ({ nodes: [], edges: [] }));
    return [id, { title: titleOf(node), text: text(settings) }];
  });
  const { max_steps, max_parallel, budget } = workflow;
  return [
    ...nodes,
    ["/edges", { title: t("editor.edges"), text: edges.sort().join("") }],
    ["/limits", { title: t("field.limits"), text: text({ max_steps, max_parallel, budget }) }],
  ];
}

function agentParts(agent: Schemas["Agent"]): Part[] {
  const unversioned = {
    readers: null,
    editors: null,
    owner: null,
    create_time: null,
    update_time: null,
    etag: null,
  };
  // A version holds the mode that it runs in, also where its draft's was automatic.
  const settled = { mode: agent.mode ?? agent.effective_mode, effective_mode: null };
  return [["/agent", { title: t("section.settings"), text: text({ ...agent, ...unversioned, ...settled }) }]];
}

function outline(
  { workflow_definition: graph, agent_definition: agent, pins = [] }: Compared,
  withPins: boolean,
) {
  const pinned = pins.map(({ kind, name, version }) => `${kind} ${name}: ${version ?? t("editor.draft")}\n`);
  const pinsPart: Part = ["/pins", { title: t("publish.pins"), text: withPins ? pinned.join("") : "" }];
  return new Map([...(graph ? graphParts(graph as Workflow) : agentParts(agent ?? {})), pinsPart]);
}

/** A workflow's node by node. Where they lie on the canvas is no difference. */
export function differences(earlier: Compared, later: Compared): Difference[] {
  const withPins = Boolean(earlier.pins && later.pins);
  const [before, after] = [outline(earlier, withPins), outline(later, withPins)];
  return [...new Map([...after, ...before, ...after])].flatMap(([id, { title }]): Difference[] => {
    const [was, is] = [before.get(id)?.text, after.get(id)?.text];
    const change = was === undefined ? "added" : is === undefined ? "removed" : "changed";
    return was === is ? [] : [{ title, change, lines: diffLines(was ?? "", is ?? "") }];
  });
}
