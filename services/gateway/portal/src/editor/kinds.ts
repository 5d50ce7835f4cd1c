/** Each kind of node: how it looks, what a new one holds, and its form. */
import {
  Bot,
  Braces,
  CirclePlay,
  ClipboardList,
  Code,
  Database,
  FileChartColumn,
  Flag,
  GitBranch,
  Globe,
  Hourglass,
  Layers,
  type LucideIcon,
  MessageSquareText,
  Repeat,
  Search,
  Sparkles,
  StickyNote,
  Tags,
  UserCheck,
  Workflow,
  Wrench,
} from "lucide-react";
import { queryFields } from "~/data/fields";
import type { Field, Values } from "~/forms/fields";
import { guards, judgeModel } from "~/resources/checks";
import type { Node } from "./graph";

export type Kind = Exclude<
  keyof Node,
  "id" | "title" | "position" | "timeout_seconds" | "retry" | "save_error_as"
>;
export const families = ["think", "act", "people", "flow"] as const;
type Description<Spec> = {
  icon: LucideIcon;
  family: (typeof families)[number];
  blank?: Spec;
  fields: Field<Spec>[];
};

const saveAs = { name: "save_as", hint: "hint.save_as" } as const;
const files = { name: "files", type: "expression", example: "state.receipt", advanced: true } as const;
const outputSchema = { name: "output_schema", type: "schema", advanced: true } as const;
const answering = [
  { name: "stream", type: "switch" },
  saveAs,
  outputSchema,
  files,
  { name: "history", type: "expression", example: "state.history", advanced: true },
] as const;
const prompt = { name: "prompt", type: "template", lines: 3, hint: "hint.template" } as const;
const waiting = [
  {
    name: "on_timeout",
    type: "select",
    options: ["reject", "remind", "escalate"],
    blank: "form.default",
    hint: "hint.on_timeout",
    advanced: true,
  },
  {
    name: "escalate_to",
    type: "names",
    of: "Subject",
    advanced: true,
    when: (spec: Values) => spec.on_timeout === "escalate",
  },
  { name: "notify", type: "names", of: "Channel", advanced: true },
] as const;
const declared: Field[] = [
  { name: "name" },
  {
    name: "type",
    type: "select",
    options: ["text", "number", "integer", "boolean", "file", "list", "object"],
    blank: "option.any",
  },
  { name: "optional", type: "switch", advanced: true },
  { name: "title", advanced: true },
  { name: "description", advanced: true },
  { name: "choices", type: "names", advanced: true },
  { name: "default", label: "field.default_value", type: "json", advanced: true },
];
const body = { nodes: [{ id: "start", start: {}, position: { x: 0, y: 0 } }] };

export const kinds: { [K in Kind]: Description<NonNullable<Node[K]>> } = {
  model: {
    icon: Sparkles,
    family: "think",
    fields: [
      prompt,
      { name: "instructions", type: "template", lines: 2 },
      { name: "name", label: "field.model", type: "name", of: "Model" },
      ...answering,
      { name: "sources", type: "expression", example: "{'rules': state.rules}", advanced: true },
      { name: "strict", type: "switch", hint: "hint.strict", advanced: true },
      judgeModel,
      guards,
    ],
  },
  agent: {
    icon: Bot,
    family: "think",
    fields: [
      { name: "name", label: "field.agent", type: "name", of: "Agent", required: true },
      { ...prompt, name: "question" },
      {
        name: "mode",
        type: "select",
        options: ["classic", "agentic", "research"],
        blank: "form.default",
        advanced: true,
      },
      { name: "version", type: "number", advanced: true },
      {
        name: "",
        label: "field.tools",
        type: "choice",
        none: "option.all_tools",
        advanced: true,
        fields: [
          {
            name: "grant",
            type: "object",
            blank: {},
            fields: [{ name: "tools", label: "field.grant", type: "names", of: "Tool" }],
          },
        ],
      },
      ...answering,
    ],
  },
  classify: {
    icon: Tags,
    family: "think",
    blank: { categories: [{ name: "first" }, { name: "other" }] },
    fields: [
      { ...prompt, name: "text" },
      { name: "categories", type: "rows", fields: [{ name: "name", type: "key" }, { name: "description" }] },
      { name: "instructions", type: "template", lines: 2, advanced: true },
      { name: "model", type: "name", of: "Model", advanced: true },
      saveAs,
    ],
  },
  search: {
    icon: Search,
    family: "think",
    blank: { save_as: "sources" },
    fields: [
      { ...prompt, name: "query", lines: 1 },
      { name: "collections", type: "names", of: "Collection" },
      saveAs,
      { name: "history", type: "expression", example: "state.history", advanced: true },
      { name: "limit", type: "number", example: "6", advanced: true },
      {
        name: "mode",
        type: "select",
        options: ["hybrid", "keyword", "vector"],
        blank: "form.default",
        advanced: true,
      },
      { name: "paths", type: "names", advanced: true },
      { name: "metadata", type: "pairs", advanced: true },
      { name: "modified_after", type: "template", lines: 1, example: "2030-01-31", advanced: true },
      { name: "modified_before", type: "template", lines: 1, example: "2030-01-31", advanced: true },
    ],
  },
  query: {
    icon: Database,
    family: "think",
    blank: { save_as: "result" },
    fields: [
      ...queryFields,
      { name: "parameters", type: "expression", example: "{'week': state.week}" },
      saveAs,
      { name: "limit", label: "field.most_rows", type: "number", example: "1000", advanced: true },
    ],
  },
  report: {
    icon: FileChartColumn,
    family: "think",
    fields: [
      prompt,
      {
        name: "inputs",
        type: "rows",
        hint: "hint.report",
        fields: [
          {
            name: "",
            label: "field.source",
            type: "choice",
            fields: [
              { name: "metric", type: "name", of: "Metric", required: true, blank: "" },
              {
                name: "source",
                label: "field.result",
                type: "expression",
                example: "state.result",
                blank: "",
              },
            ],
          },
          { name: "optional", type: "switch" },
          { name: "version", type: "number", advanced: true, when: (input) => input.metric },
        ],
      },
      { name: "parameters", type: "expression", example: "{'week': state.week}" },
      { name: "model", type: "name", of: "Model", advanced: true },
      saveAs,
    ],
  },
  tool: {
    icon: Wrench,
    family: "act",
    fields: [
      { name: "name", label: "kind.tool", type: "name", of: "Tool", required: true },
      { name: "operation", hint: "hint.operation" },
      { name: "arguments", type: "expression", lines: 2, example: "{'id': state.order}" },
      saveAs,
    ],
  },
  http: {
    icon: Globe,
    family: "act",
    fields: [
      { name: "url", type: "template", example: "https://example.com/orders/{{ state.order }}" },
      {
        name: "method",
        type: "select",
        options: ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"],
        blank: "form.default",
      },
      {
        name: "",
        label: "field.body",
        type: "choice",
        none: "option.none",
        fields: [
          { name: "json", type: "expression", lines: 2, blank: "", example: "{'total': state.total}" },
          { name: "form", type: "expression", lines: 2, blank: "" },
          { name: "text", type: "template", lines: 2, blank: "" },
        ],
      },
      saveAs,
      { name: "headers", type: "pairs", hint: "hint.headers", advanced: true },
      { name: "idempotent", type: "switch", advanced: true },
    ],
  },
  code: {
    icon: Code,
    family: "act",
    fields: [
      { name: "python", type: "python", lines: 8, hint: "hint.python" },
      saveAs,
      files,
      outputSchema,
      { name: "as_text", type: "switch", advanced: true },
    ],
  },
  workflow: {
    icon: Workflow,
    family: "act",
    fields: [
      { name: "name", label: "field.workflow", type: "name", of: "Workflow", required: true },
      { name: "inputs", type: "expression", lines: 2, example: "{'order': state.order}" },
      saveAs,
      { name: "version", type: "number", advanced: true },
    ],
  },
  approval: {
    icon: UserCheck,
    family: "people",
    fields: [
      { ...prompt, label: "field.request" },
      { name: "approvers", type: "names", of: "Subject", hint: "hint.approvers" },
      saveAs,
      { name: "required", type: "number", example: "1", advanced: true },
      { name: "all", type: "switch", advanced: true },
      { name: "exclude_requester", type: "switch", advanced: true },
      ...waiting,
    ],
  },
  form: {
    icon: ClipboardList,
    family: "people",
    blank: { save_as: "form" },
    fields: [
      { ...prompt, label: "field.request" },
      {
        name: "",
        label: "field.asks_for",
        type: "choice",
        fields: [
          { name: "fields", type: "rows", fields: declared, blank: undefined, row: { type: "text" } },
          { name: "choices", type: "names", blank: [], hint: "hint.choices" },
        ],
      },
      { name: "ask", type: "names", of: "Subject", hint: "hint.approvers" },
      saveAs,
      ...waiting,
    ],
  },
  answer: { icon: MessageSquareText, family: "people", fields: [{ ...prompt, name: "text" }] },
  start: {
    icon: CirclePlay,
    family: "flow",
    fields: [{ name: "inputs", type: "rows", fields: declared, row: { type: "text" } }],
  },
  condition: {
    icon: GitBranch,
    family: "flow",
    blank: { cases: [{ name: "yes" }] },
    fields: [
      {
        name: "cases",
        type: "rows",
        fields: [
          { name: "name", type: "key" },
          { name: "when", type: "expression", example: "state.amount > 1000" },
        ],
      },
    ],
  },
  state: {
    icon: Braces,
    family: "flow",
    blank: { set: [{}] },
    fields: [
      {
        name: "set",
        type: "rows",
        fields: [
          { name: "name" },
          { name: "value", type: "expression", example: "state.price * state.count" },
        ],
      },
    ],
  },
  map: {
    icon: Layers,
    family: "flow",
    blank: body,
    fields: [
      { name: "items", type: "expression", example: "state.questions" },
      { name: "item_as", example: "item" },
      saveAs,
      { name: "result", type: "expression", advanced: true },
      { name: "index_as", advanced: true },
      { name: "concurrency", type: "number", example: "10", advanced: true },
    ],
  },
  loop: {
    icon: Repeat,
    family: "flow",
    blank: { ...body, times: 3 },
    fields: [
      { name: "while", type: "expression", example: "state.score < 8" },
      { name: "times", type: "number" },
      { name: "index_as", advanced: true },
    ],
  },
  wait: {
    icon: Hourglass,
    family: "flow",
    blank: { seconds: 60 },
    fields: [
      {
        name: "",
        label: "kind.wait",
        type: "choice",
        fields: [
          { name: "seconds", type: "number", blank: 60 },
          { name: "until", type: "expression", blank: "", example: "state.due" },
        ],
      },
    ],
  },
  end: {
    icon: Flag,
    family: "flow",
    fields: [
      { ...prompt, name: "output" },
      { name: "value", type: "expression", hint: "hint.end_value", advanced: true },
      { name: "break", type: "switch", advanced: true },
    ],
  },
  note: { icon: StickyNote, family: "flow", fields: [{ name: "text", type: "area" }] },
};

export const kindNames = Object.keys(kinds) as Kind[];
export const kindOf = (node: Node) => kindNames.find((kind) => node[kind]) ?? "note";
export const specOf = (node: Node) => (node[kindOf(node)] ?? {}) as Values;

export const failureFields: Field<Node>[] = [
  { name: "timeout_seconds", type: "number" },
  {
    name: "retry",
    label: "field.attempts",
    type: "object",
    fields: [
      { name: "attempts", type: "number", example: "1" },
      { name: "pause_seconds", type: "number", example: "1", when: (retry) => retry.attempts },
    ],
  },
  { name: "save_error_as" },
];

/** The first thing in its form, for a glance. */
export function summaryOf(node: Node): string {
  const spec = specOf(node);
  const value = spec[kinds[kindOf(node)].fields[0]?.name ?? ""] ?? spec.seconds ?? spec.until ?? "";
  return Array.isArray(value) ? value.map((row) => row.when ?? row.name).join(", ") : String(value);
}
