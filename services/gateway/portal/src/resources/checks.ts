import type { Field, Values } from "~/forms/fields";

/** The second opinion on the answers of an agent or of a `model` node. */
export const judgeModel = {
  name: "judge_model",
  type: "name",
  of: "Model",
  none: "option.none",
  hint: "hint.judge",
  advanced: true,
} as const satisfies Field;

/** The content guards of an agent or of a `model` node. */
export const guards = {
  name: "guards",
  type: "rows",
  hint: "hint.guards",
  advanced: true,
  row: { detect: "secrets" },
  fields: [
    {
      name: "",
      label: "field.looks_for",
      type: "choice",
      fields: [
        {
          name: "detect",
          type: "select",
          options: ["secrets", "card_numbers", "email_addresses"],
          blank: undefined,
        },
        { name: "terms", type: "names", blank: [] },
        { name: "pattern", blank: "" },
      ],
    },
    { name: "action", type: "select", options: ["mask", "block"], blank: "form.default" },
    { name: "applies_to", type: "select", options: ["both", "input", "output"], blank: "form.default" },
  ],
} satisfies Field<Values>;
