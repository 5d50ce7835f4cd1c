import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, reply, type Schemas, useAction } from "~/api/client";
import { Fields } from "~/forms/Fields";
import type { Field, Values } from "~/forms/fields";
import { t } from "~/text";
import { Button } from "~/ui/controls";
import { Form } from "~/ui/Dialog";
import { Pending } from "~/ui/Page";
import { Problem } from "~/ui/Problem";

const fields: Field<Schemas["Workspace"]>[] = [
  { name: "retention_days", type: "number", hint: "hint.retention" },
  { name: "session_idle_seconds", type: "number", example: "14400" },
  { name: "session_max_seconds", type: "number", example: "86400" },
];

export function Workspace() {
  const { data, error } = useQuery({
    queryKey: ["workspace"],
    queryFn: () => reply(api.GET("/api/v1/workspace")),
  });
  // Only the fields that were changed are sent, so that saving keeps what someone else has done to the others.
  const [edited, setEdited] = useState<Schemas["Workspace"]>({});
  const save = useAction(
    async (body: Schemas["Workspace"]) => {
      const update_mask = Object.keys(body).join();
      if (update_mask) await api.PATCH("/api/v1/workspace", { params: { query: { update_mask } }, body });
      return body;
    },
    undefined,
    (sent) => setEdited((now) => (now === sent ? {} : now)),
  );
  if (!data) return <Pending error={error} />;
  const typed: Values = { ...data, ...edited };
  const edit = (next: Values) =>
    setEdited({
      ...edited,
      ...Object.fromEntries(Object.entries(next).filter(([name, value]) => value !== typed[name])),
    });
  return (
    <Form onSubmit={() => save.mutate(edited)} className="flex max-w-xl flex-col gap-4">
      <Fields fields={fields} values={typed} onChange={edit} />
      <Problem error={save.error} />
      <div className="flex items-center gap-3">
        <Button type="submit" look="primary">
          {t("action.save")}
        </Button>
        <p role="status" className="text-dim">
          {save.isSuccess && !Object.keys(edited).length && t("state.saved")}
        </p>
      </div>
    </Form>
  );
}
