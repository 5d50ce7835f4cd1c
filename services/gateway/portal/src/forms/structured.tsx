import { useMutation } from "@tanstack/react-query";
import { Plus, X } from "lucide-react";
import { useRef, useState } from "react";
import { uploadAttachment } from "~/api/files";
import { t } from "~/text";
import { oncePerGesture } from "~/ui/clicks";
import { Button, IconButton } from "~/ui/controls";
import { Problem } from "~/ui/Problem";
import { useLatest } from "~/ui/useLatest";
import { Warnings } from "~/ui/Warnings";
import type { InputProps } from "./fields";

/** What is being typed may not be a value yet. It is kept until the value changes from outside. */
export function useDraft<Value, Draft>(value: Value, toDraft: (value: Value) => Draft) {
  const [kept, keep] = useState<{ draft: Draft; json: string }>();
  const draft = kept && kept.json === JSON.stringify(value ?? null) ? kept.draft : toDraft(value);
  return [
    draft,
    (next: Draft, means: Value) => keep({ draft: next, json: JSON.stringify(means ?? null) }),
  ] as const;
}

function parsed(text: string): { value?: unknown; error?: string } {
  try {
    return { value: text.trim() ? JSON.parse(text) : null };
  } catch {
    return { error: t("form.not_json") };
  }
}

export function JsonInput({ value, onChange, ...rest }: InputProps<unknown>) {
  const [text, setText] = useDraft(value, (each) => (each == null ? "" : JSON.stringify(each, null, 2)));
  const { error } = parsed(text);
  return (
    <>
      <textarea
        {...rest}
        ref={(area) => area?.setCustomValidity(error ?? "")}
        spellCheck={false}
        aria-invalid={Boolean(error)}
        className="input font-mono text-xs leading-5"
        value={text}
        onChange={({ target }) => {
          const next = parsed(target.value);
          setText(target.value, next.error ? value : next.value);
          if (!next.error) onChange(next.value);
        }}
      />
      {error && <p className="text-xs text-bad">{error}</p>}
    </>
  );
}

/** Returns the ref of a name's input, which is invalid if an earlier row has that name and would be lost. */
export function uniqueAmong(names: string[], index: number) {
  const isRepeated = names.slice(0, index).some((name) => name && name === names[index]);
  return (input: HTMLInputElement | null) =>
    input?.setCustomValidity(isRepeated ? t("form.name_repeated") : "");
}

export function Pairs({ value, onChange }: InputProps<Record<string, string>>) {
  const [pairs, keep] = useDraft(value, (each): [string, string][] => Object.entries(each));
  const set = (next: [string, string][]) => {
    const named = Object.fromEntries(next.filter(([name]) => name));
    keep(next, named);
    onChange(named);
  };
  return (
    <>
      {pairs.map(([name, text], index) => (
        <div key={index} className="flex gap-1.5">
          <input
            className="input"
            aria-label={t("field.name")}
            placeholder={t("field.name")}
            ref={uniqueAmong(
              pairs.map(([each]) => each),
              index,
            )}
            required={Boolean(text)}
            value={name}
            onChange={({ target }) => set(pairs.with(index, [target.value, text]))}
          />
          <input
            className="input"
            aria-label={t("field.value")}
            placeholder={t("field.value")}
            value={text}
            onChange={({ target }) => set(pairs.with(index, [name, target.value]))}
          />
          <IconButton
            icon={X}
            label={t("action.remove")}
            onClick={oncePerGesture(() => set(pairs.toSpliced(index, 1)))}
          />
        </div>
      ))}
      <Button icon={Plus} className="self-start" onClick={() => set([...pairs, ["", ""]])}>
        {t("action.add")}
      </Button>
    </>
  );
}

/** Its value is an attachment's id. It is invalid while the file that it shows is not that attachment. */
export function FileInput({ value, onChange, ...rest }: InputProps<string>) {
  const element = useRef<HTMLInputElement>(null);
  const latestOnChange = useLatest(onChange);
  const upload = useMutation({ mutationFn: uploadAttachment });
  const choose = (file?: File) => {
    onChange("");
    // A callback that is given here runs only for the latest upload.
    if (file) upload.mutate(file, { onSuccess: ({ id }) => latestOnChange.current(id) });
    else upload.reset();
  };
  const remove = () => {
    if (element.current) element.current.value = "";
    choose();
  };
  return (
    <>
      <div className="flex gap-1">
        <input
          {...rest}
          ref={(input) => {
            element.current = input;
            input?.setCustomValidity(upload.isPending ? t("state.uploading") : (upload.error?.message ?? ""));
          }}
          type="file"
          className="input file:mr-3 file:font-medium file:text-accent"
          onChange={({ target }) => choose(target.files?.[0])}
        />
        {!upload.isIdle && <IconButton icon={X} label={t("action.remove")} onClick={remove} />}
      </div>
      <Problem error={upload.error} />
      <Warnings warnings={upload.data?.warnings ?? []} />
    </>
  );
}
