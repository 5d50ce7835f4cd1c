import clsx from "clsx";
import { Trash2, X } from "lucide-react";
import { type ReactNode, useId, useRef, useState } from "react";
import { createPortal } from "react-dom";
import { useAction } from "~/api/client";
import { t } from "~/text";
import { spendClick } from "./clicks";
import { Button, IconButton } from "./controls";
import { Problem } from "./Problem";
import { finishTyping } from "./typing";
import { useLatest } from "./useLatest";

type Props = { title: string; onClose: () => void; wide?: boolean; children: ReactNode };

function showModal(dialog: HTMLDialogElement | null) {
  if (!dialog) return;
  spendClick(); // the second half of a double click must not confirm it
  dialog.showModal();
}

/** It is drawn at the end of the page, since a form in it would not work inside another form. */
export function Dialog({ title, onClose, wide, children }: Props) {
  const id = useId();
  return createPortal(
    <dialog
      ref={showModal}
      aria-labelledby={id}
      onClose={(event) => event.target === event.currentTarget && onClose()}
      className={clsx(
        "card m-auto w-[calc(100%-2rem)] whitespace-normal p-5 text-left text-ink shadow-xl backdrop:bg-black/45",
        wide ? "max-w-4xl" : "max-w-lg",
      )}
    >
      <h2 id={id} className="mb-4 pr-8 text-base wrap-anywhere">
        {title}
      </h2>
      <div className="flex flex-col gap-4">{children}</div>
      <IconButton
        icon={X}
        label={t("action.close")}
        className="absolute top-3.5 right-3.5"
        onClick={(event) => event.currentTarget.closest("dialog")?.close()}
      />
    </dialog>,
    document.body,
  );
}

type FormProps<Result> = Props & {
  submit: string;
  act: () => Promise<Result>;
  onDone?: (result: Result) => unknown;
  danger?: boolean;
  /** The dialog is still loading something that must be read before it is confirmed. */
  isLoading?: boolean;
};

/** It stays open, with what was typed, if the action fails. */
export function FormDialog<Result>({
  submit,
  act,
  onDone,
  danger,
  isLoading,
  children,
  ...dialog
}: FormProps<Result>) {
  const action = useAction(act, onDone ?? dialog.onClose);
  return (
    <Dialog {...dialog}>
      <Form onSubmit={action.mutate}>
        {children}
        <Problem error={action.error} />
        <Button
          type="submit"
          look={danger ? "danger" : "primary"}
          className="self-end"
          disabled={action.isPending || isLoading}
        >
          {submit}
        </Button>
      </Form>
    </Dialog>
  );
}

/** Calls `onSubmit` once what was typed has become values, and only if they are valid. */
export function Form({
  onSubmit,
  className,
  children,
}: {
  onSubmit: () => unknown;
  className?: string;
  children: ReactNode;
}) {
  const latestOnSubmit = useLatest(onSubmit);
  const isFinishing = useRef(false);
  const submit = async (form: HTMLFormElement) => {
    if (isFinishing.current) return;
    spendClick();
    isFinishing.current = true;
    const isValid = await finishTyping(form);
    isFinishing.current = false;
    if (isValid && form.isConnected) latestOnSubmit.current();
  };
  return (
    <form
      noValidate
      className={className ?? "flex min-w-0 flex-col gap-4"}
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation(); // React passes it on even from a dialog
        submit(event.currentTarget);
      }}
    >
      {children}
    </form>
  );
}

type DeleteProps = {
  name: string;
  act: () => Promise<unknown>;
  onDone?: () => unknown;
  label?: string;
  warning?: string;
  compact?: boolean;
  /** What else the dialog says, before the warning. */
  children?: ReactNode;
  isLoading?: boolean;
};

export function DeleteButton({
  name,
  act,
  onDone,
  label = t("action.delete"),
  warning,
  compact,
  children,
  isLoading,
}: DeleteProps) {
  const [isOpen, setOpen] = useState(false);
  const done = () => {
    setOpen(false);
    onDone?.();
  };
  return (
    <>
      {compact ? (
        <IconButton icon={Trash2} label={`${label}: ${name}`} onClick={() => setOpen(true)} />
      ) : (
        <Button look="danger" onClick={() => setOpen(true)}>
          {label}
        </Button>
      )}
      {isOpen && (
        <FormDialog
          title={`${label}: ${name}`}
          submit={label}
          danger
          isLoading={isLoading}
          act={act}
          onDone={done}
          onClose={() => setOpen(false)}
        >
          {children}
          <p className="text-dim">{warning ?? t("action.final")}</p>
        </FormDialog>
      )}
    </>
  );
}
