import { UserX } from "lucide-react";
import { useState } from "react";
import { api, type Got, reply } from "~/api/client";
import { useMe } from "~/api/me";
import { Fields } from "~/forms/Fields";
import { t, word } from "~/text";
import { subject, time } from "~/text/format";
import { Button } from "~/ui/controls";
import { FormDialog } from "~/ui/Dialog";

type Props = { approval: Got<"Approval"> };

/** A request that its approvers can no longer settle. What it asks is not shown, since runs are private. */
export function StrandedCard({ approval }: Props) {
  const me = useMe();
  const title = `${approval.workflow} · ${approval.node}`;
  const facts = [
    word("approval", approval.kind),
    t("approval.from", { name: subject(approval.requester) }),
    time(approval.create_time),
  ];
  return (
    <section aria-label={title} className="card flex flex-col gap-3 border-warn/50 p-4">
      <div className="flex flex-wrap items-center gap-2 text-dim">
        <UserX className="text-warn" />
        {facts.join(" · ")}
      </div>
      <p className="text-[15px] wrap-anywhere">{title}</p>
      <p className="wrap-anywhere">
        {t("approval.stranded", { names: approval.approvers.map(subject).join(", ") })}
      </p>
      {approval.decisions.map((decision) => (
        <p key={decision.decider} className="text-dim wrap-anywhere">
          {subject(decision.decider)} · {word("status", decision.status)}
        </p>
      ))}
      {me.may("administer") ? (
        <ReassignButton approval={approval} />
      ) : (
        <p className="text-dim">{t("approval.ask_admin")}</p>
      )}
    </section>
  );
}

function ReassignButton({ approval }: Props) {
  const [values, setValues] = useState<{ approvers: string[] }>();
  const params = { path: { run_id: approval.run_id } };
  return (
    <>
      <Button look="primary" className="self-start" onClick={() => setValues({ approvers: [] })}>
        {t("approval.reassign")}
      </Button>
      {values && (
        <FormDialog
          title={t("approval.reassign")}
          submit={t("approval.reassign")}
          act={() =>
            reply(
              api.POST("/api/v1/runs/{run_id}:reassign", {
                params,
                body: { approval_id: approval.id, approvers: values.approvers },
              }),
            )
          }
          onClose={() => setValues(undefined)}
        >
          <p className="text-dim">{t("approval.reassign_rules")}</p>
          <Fields
            fields={[{ name: "approvers", type: "names", of: "Subject" }]}
            values={values}
            onChange={setValues}
          />
        </FormDialog>
      )}
    </>
  );
}
