import { useNavigate } from "@tanstack/react-router";
import { useMe } from "~/api/me";
import { Fields } from "~/forms/Fields";
import { type Field, sharing } from "~/forms/fields";
import { DeleteResource } from "~/resources/DeleteResource";
import type { Workflow } from "./graph";
import type { Draft } from "./useDraft";

const fields: Field<Workflow>[] = [
  { name: "description", type: "area" },
  ...sharing,
  {
    name: "budget",
    type: "object",
    fields: [
      { name: "max_tokens", type: "number" },
      { name: "max_cost", type: "number" },
    ],
  },
  { name: "max_steps", type: "number", example: "50" },
  { name: "max_parallel", type: "number", example: "10" },
];

export function Settings({ draft }: { draft: Draft }) {
  const navigate = useNavigate();
  const { name } = draft.stored;
  const leave = () => navigate({ to: "/workflows", ignoreBlocker: true });
  return (
    <>
      <Fields
        fields={fields}
        values={draft.workflow}
        onChange={(next) => draft.edit(() => next, "/settings")}
      />
      {useMe().mayDelete(draft.stored) && <DeleteResource kind="Workflow" name={name} onDeleted={leave} />}
    </>
  );
}
