import { useMutation } from "@tanstack/react-query";
import { ArrowUp, Paperclip, Square, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { api, type Got, reply, useAction } from "~/api/client";
import { uploadAttachment } from "~/api/files";
import { timeZone } from "~/api/timeZone";
import { t } from "~/text";
import { oncePerGesture } from "~/ui/clicks";
import { FileButton, IconButton } from "~/ui/controls";
import { Form } from "~/ui/Dialog";
import { Spinner } from "~/ui/Page";
import { Problem } from "~/ui/Problem";
import { Warnings } from "~/ui/Warnings";
import type { Target } from "./TargetPicker";

export function ask(target: Target, question: string, attachments: string[], conversation?: string) {
  return reply(
    api.POST("/api/v1/runs", {
      body: {
        ...target,
        question,
        attachments,
        conversation_id: conversation || undefined,
        time_zone: timeZone,
      },
    }),
  );
}

type Props = {
  target: Target;
  conversation?: string;
  onAsked: (run: Got<"Run">) => unknown;
  onStop?: () => void;
  /** Shown above the question. */
  scope?: ReactNode;
  children?: ReactNode;
};

const focusUnlessOnAPhone = (area: HTMLTextAreaElement | null) => {
  if (matchMedia("(pointer: fine)").matches) area?.focus();
};

export function Composer({ target, conversation, onAsked, onStop, scope, children }: Props) {
  const [question, setQuestion] = useState("");
  const [attached, setAttached] = useState<Got<"Attachment">[]>([]);
  const attach = useMutation({
    mutationFn: async (files: File[]) => {
      for (const file of files) {
        const attachment = await uploadAttachment(file);
        setAttached((others) => [...others, attachment]);
      }
    },
  });
  const send = useAction(
    async () => {
      const attachments = attached.map(({ id }) => id);
      return { run: await ask(target, question, attachments, conversation), sent: question, attachments };
    },
    ({ run, sent, attachments }) => {
      // What was typed or attached while it was being sent stays.
      setQuestion((now) => (now.startsWith(sent) ? now.slice(sent.length) : now));
      setAttached((now) => now.filter(({ id }) => !attachments.includes(id)));
      onAsked(run);
    },
  );
  const canSend = question.trim() !== "" && !send.isPending && !attach.isPending && !onStop;
  return (
    <Form onSubmit={() => canSend && send.mutate()} className="flex flex-col gap-2">
      <Problem error={send.error ?? attach.error} />
      <Warnings
        warnings={attached.flatMap(({ name, warnings }) => warnings.map((each) => `${name}: ${each}`))}
      />
      <div className="card rounded-2xl border-edge/50 p-2 shadow-xs has-[textarea:focus]:border-accent">
        {scope}
        {attached.length > 0 && (
          <ul className="flex flex-wrap gap-1.5 p-1">
            {attached.map(({ id, name }) => (
              <li key={id} className="flex items-center rounded-lg bg-tint pl-2.5 wrap-anywhere">
                {name}
                <IconButton
                  icon={X}
                  label={`${t("action.remove")}: ${name}`}
                  onClick={oncePerGesture(() => setAttached(attached.filter((each) => each.id !== id)))}
                />
              </li>
            ))}
          </ul>
        )}
        <textarea
          ref={focusUnlessOnAPhone}
          aria-label={t("field.question")}
          placeholder={t("chat.placeholder")}
          className="block max-h-60 min-h-11 w-full resize-none px-2 py-1.5 text-base outline-none field-sizing-content md:text-[15px]"
          value={question}
          onChange={(event) => setQuestion(event.target.value)}
          onPaste={({ clipboardData }) =>
            clipboardData.files.length &&
            !clipboardData.getData("text") &&
            attach.mutate([...clipboardData.files])
          }
          onDrop={(event) => {
            if (!event.dataTransfer.files.length) return;
            event.preventDefault();
            attach.mutate([...event.dataTransfer.files]);
          }}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            event.currentTarget.form?.requestSubmit();
          }}
        />
        <div className="flex items-center gap-1">
          <FileButton
            multiple
            icon={Paperclip}
            look="quiet"
            aria-label={t("chat.attach")}
            title={t("chat.attach")}
            onFiles={attach.mutate}
          />
          {attach.isPending && <Spinner />}
          {children}
          {onStop ? (
            <IconButton
              key="stop"
              icon={Square}
              label={t("chat.stop")}
              look="primary"
              className="ml-auto px-2"
              onClick={onStop}
            />
          ) : (
            <IconButton
              key="send"
              icon={ArrowUp}
              label={t("chat.send")}
              look="primary"
              className="ml-auto px-2"
              type="submit"
              disabled={!canSend}
            />
          )}
        </div>
      </div>
    </Form>
  );
}
