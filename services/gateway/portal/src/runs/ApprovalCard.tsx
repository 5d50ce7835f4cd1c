import { ExternalLink, Hand } from "lucide-react";
import { useLayoutEffect, useRef, useState } from "react";
import { api, type Got, reply, type Schemas, useAction } from "~/api/client";
import { useMe } from "~/api/me";
import { Fields } from "~/forms/Fields";
import type { Field, Values } from "~/forms/fields";
import { declaredFields, defaultsOf } from "~/forms/schemas";
import { t, word } from "~/text";
import { subject, time } from "~/text/format";
import { Button, Status, Value } from "~/ui/controls";
import { Form } from "~/ui/Dialog";
import { Problem } from "~/ui/Problem";

type Approval = Got<"Approval">;

type Props = {
  approval: Approval;
  /** The server's word that it waits for this person. Names tell less, since they may have changed. */
  isMine?: boolean;
  /** It has been settled since it was loaded. */
  isGone?: boolean;
};

export function ApprovalCard({ approval: given, isMine, isGone }: Props) {
  const me = useMe();
  const [replied, setReplied] = useState<Approval>();
  const isStale = given.status === "pending" && given.decisions.length < (replied?.decisions.length ?? 0);
  const approval = replied && isStale ? replied : given;
  const asked = [...approval.approvers, ...approval.escalated_to];
  const hasDecided = approval.decisions.some((decision) => decision.decider === me.principal);
  const isAsked = !replied && (isMine || (!hasDecided && (!asked.length || me.isAmong(asked))));
  const isPending = approval.status === "pending";
  const isOpen = isPending && isAsked && !isGone;
  const card = useHeldHeight(!isOpen);
  const facts = [
    approval.workflow,
    approval.requester !== me.principal && t("approval.from", { name: subject(approval.requester) }),
    isPending && approval.due_time && t("approval.due", { time: time(approval.due_time) }),
  ];
  return (
    <section
      ref={card}
      aria-label={approval.prompt}
      className={`card flex flex-col gap-3 p-4 ${isPending ? "border-warn/50" : ""}`}
    >
      <div className="flex flex-wrap items-center gap-2 text-dim">
        {isPending ? <Hand className="text-warn" /> : <Status status={approval.status} />}
        {[word("approval", approval.kind), ...facts].filter(Boolean).join(" · ")}
      </div>
      <p className="whitespace-pre-wrap text-[15px] wrap-anywhere">{approval.prompt}</p>
      {approval.calls.map((call) => (
        <Value
          key={call.node}
          label={t("approval.allows", { tool: call.tool })}
          value={call.arguments ?? {}}
        />
      ))}
      {approval.decisions.map((decision) => (
        <p key={decision.decider} className="text-dim wrap-anywhere">
          {[subject(decision.decider), word("status", decision.status), decision.comment]
            .filter(Boolean)
            .join(" · ")}
        </p>
      ))}
      {isOpen ? (
        <Decision approval={approval} onDecided={setReplied} />
      ) : (
        <Value value={approval.values ?? approval.arguments} />
      )}
      {isPending && isAsked && isGone && <p className="text-dim">{t("approval.gone")}</p>}
      {isPending && approval.stranded && (
        <p className="wrap-anywhere">
          {t("approval.stranded", { names: asked.map(subject).join(", ") })} {t("approval.ask_admin")}
        </p>
      )}
      {isPending && !isAsked && !approval.stranded && (
        <p className="text-dim">{t("approval.waiting_for", { names: asked.map(subject).join(", ") })}</p>
      )}
    </section>
  );
}

/** Keeps an element as tall as it was, so that the next request doesn't slide under the pointer. */
function useHeldHeight(isHeld: boolean) {
  const element = useRef<HTMLElement>(null);
  const height = useRef(0);
  useLayoutEffect(() => {
    if (!element.current) return;
    element.current.style.minHeight = isHeld ? `${height.current}px` : "";
    if (!isHeld) height.current = element.current.getBoundingClientRect().height;
  });
  return element;
}

function Decision({ approval, onDecided }: { approval: Approval; onDecided: (now: Approval) => void }) {
  const [said, setSaid] = useState<{ comment?: string; arguments?: unknown }>({
    arguments: approval.arguments ?? undefined,
  });
  const [values, setValues] = useState<Values>(() => defaultsOf(approval.fields));
  const params = { path: { run_id: approval.run_id } };
  const approval_id = approval.id;
  const decide = useAction((call: () => Promise<{ data?: Schemas["Approval"] }>) => reply(call()), onDecided);
  const answer = (body: { answer?: string; values?: Values }) =>
    decide.mutate(() => api.POST("/api/v1/runs/{run_id}:answer", { params, body: { approval_id, ...body } }));
  const reject = () =>
    decide.mutate(() =>
      api.POST("/api/v1/runs/{run_id}:reject", { params, body: { approval_id, comment: said.comment } }),
    );
  const isEdited = JSON.stringify(said.arguments ?? null) !== JSON.stringify(approval.arguments);
  const approve = () =>
    decide.mutate(() =>
      api.POST("/api/v1/runs/{run_id}:approve", {
        params,
        body: { approval_id, comment: said.comment, arguments: isEdited ? said.arguments : undefined },
      }),
    );
  const wantsAnswer = approval.kind === "question" || approval.kind === "form";
  const wantsText = wantsAnswer && !approval.fields.length && !approval.choices.length;
  const mayEdit = approval.kind === "tool_call" && !approval.fixed_arguments;
  const fields: Field<typeof said>[] = [
    { name: "arguments", type: "json", when: () => mayEdit },
    { name: "comment", label: "approval.answer", type: "area", required: true, when: () => wantsText },
  ];
  return (
    <Form
      onSubmit={() =>
        wantsText ? answer({ answer: said.comment }) : wantsAnswer ? answer({ values }) : approve()
      }
    >
      {!mayEdit && <Value value={approval.arguments} />}
      <Fields fields={declaredFields(approval.fields)} values={values} onChange={setValues} />
      <Fields
        fields={wantsAnswer ? fields : [...fields.slice(0, 1), { name: "comment" }]}
        values={said}
        onChange={setSaid}
      />
      <Problem error={decide.error} />
      <fieldset className="flex flex-wrap gap-2" disabled={decide.isPending}>
        {approval.url && /^https?:/.test(approval.url) && (
          <a className="btn primary" href={approval.url} target="_blank" rel="noreferrer">
            <ExternalLink /> {t("tool.authorize")}
          </a>
        )}
        {approval.choices.map((choice) => (
          <Button key={choice} look="primary" onClick={() => answer({ answer: choice })}>
            {choice}
          </Button>
        ))}
        {!approval.choices.length && (
          <Button type="submit" look={approval.url ? undefined : "primary"}>
            {t(wantsAnswer ? "chat.send" : approval.url ? "chat.retry" : "approval.approve")}
          </Button>
        )}
        <Button onClick={reject}>{t(wantsAnswer ? "approval.decline" : "approval.reject")}</Button>
      </fieldset>
    </Form>
  );
}
