import { keepPreviousData, useQuery, useQueryClient } from "@tanstack/react-query";
import { X } from "lucide-react";
import { useRef, useState } from "react";
import { flushSync } from "react-dom";
import { useResources } from "~/api/resources";
import { t } from "~/text";
import { subject } from "~/text/format";
import { oncePerGesture } from "~/ui/clicks";
import { onFinishTyping } from "~/ui/typing";
import { useLatest } from "~/ui/useLatest";
import type { Input, InputProps } from "./fields";
import { isResolved, meansEveryone, resolveFromCache, resolveOnServer, subjectsQuery } from "./subjects";
import { type Suggestion, useSuggestions } from "./suggestions";

type Source = Input & { type: "name" | "names" };

function useKnown({ of, purpose, also = [] }: Source, query: string): Suggestion[] {
  const isKind = of !== undefined && of !== "Subject";
  const resources = useResources(isKind ? of : "Group", isKind).data;
  const search = useQuery({
    ...subjectsQuery(query),
    enabled: of === "Subject",
    placeholderData: keepPreviousData,
  });
  const fits = (text: string) => text.toLowerCase().includes(query.toLowerCase());
  if (of === "Subject") {
    // Part of a name must never stand for everyone, so that is offered only at first, and for its whole word.
    const everyone = !query || meansEveryone(query) ? [{ name: "everyone", display_name: "" }] : [];
    const found = (search.data ?? []).filter(
      ({ name, display_name }) => !search.isPlaceholderData || fits(`${name} ${display_name}`),
    );
    return [...everyone, ...found].map(({ name, display_name }) => ({
      value: name,
      label: subject(name),
      detail: display_name,
    }));
  }
  const fitting = isKind
    ? resources?.filter((each) => !("purpose" in each) || each.purpose === (purpose ?? "chat"))
    : [];
  return [...(fitting ?? []).map(({ name }) => name), ...also]
    .filter(fits)
    .map((name) => ({ value: name, label: name }));
}

export function Name({
  source,
  value,
  onChange,
  placeholder,
  ...rest
}: InputProps<string> & { source: Source }) {
  const known = useKnown(source, "");
  if (source.of === "Subject") {
    return (
      <Names
        {...rest}
        source={source}
        value={value ? [value] : []}
        onChange={(names) => onChange(names.at(-1) ?? "")}
      />
    );
  }
  return (
    <select {...rest} className="input" value={value} onChange={(event) => onChange(event.target.value)}>
      <option value="">
        {rest.required ? t(known.length ? "form.choose" : "form.none_yet") : t(source.none ?? "form.default")}
      </option>
      {[...new Set([...known.map((each) => each.value), value].filter(Boolean))].map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}

type NamesProps = InputProps<string[]> & { source: Source; fixed?: readonly string[] };

/**
 * Text that is typed and not picked joins the value as it is, so nothing can drop it. A subject is then
 * looked up, and the input stays invalid until it has been found or removed.
 */
export function Names({ source, value, onChange, required, fixed = [], ...rest }: NamesProps) {
  const queries = useQueryClient();
  const element = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState("");
  const [lookups, setLookups] = useState(0);
  const latest = useLatest({ value, onChange, typed });
  const isSubject = source.of === "Subject";
  const needsLookup = (name: string) => isSubject && !isResolved(name);

  const add = (name: string) => {
    const { value, onChange } = latest.current;
    if (name && !value.includes(name)) onChange([...value, name]);
    setTyped("");
  };
  const addTyped = () => {
    const text = latest.current.typed.trim();
    add(needsLookup(text) ? (resolveFromCache(queries, text) ?? text) : text);
  };
  const lookUp = async (text: string) => {
    setLookups((count) => count + 1);
    const name = await resolveOnServer(queries, text);
    flushSync(() => {
      const { value, onChange } = latest.current;
      setLookups((count) => count - 1);
      if (name && element.current && value.includes(text))
        onChange([...new Set(value.map((each) => (each === text ? name : each)))]);
    });
  };
  const finish = async () => {
    close();
    if (latest.current.typed) flushSync(addTyped);
    await Promise.all(latest.current.value.filter(needsLookup).map(lookUp));
  };

  const others = useKnown(source, typed.trim()).filter((each) => !value.includes(each.value));
  const { list, input, open, close } = useSuggestions(others, add);
  const shown = (name: string) => (isSubject ? subject(name) : name);
  const unknown = value.find(needsLookup) ?? (isSubject ? typed.trim() : "");
  const problem = unknown && t("form.unknown_subject", { name: unknown });
  const isWrong = (name: string) => needsLookup(name) && !lookups;
  return (
    <>
      <div className="input relative flex flex-wrap items-center gap-1 px-1.5 py-1 has-[input:focus]:outline-2 has-[input:focus]:outline-accent">
        {value.map((name) => (
          <span
            key={name}
            className={`flex min-h-6 items-center rounded-md pl-2 wrap-anywhere ${isWrong(name) ? "bg-bad/10 text-bad" : "bg-tint"}`}
          >
            {shown(name)}
            {fixed.includes(name) ? (
              <span className="w-2" />
            ) : (
              <button
                type="button"
                className="p-1 text-dim"
                aria-label={`${t("action.remove")}: ${shown(name)}`}
                onClick={oncePerGesture(() => onChange(value.filter((each) => each !== name)))}
              >
                <X />
              </button>
            )}
          </span>
        ))}
        <input
          {...rest}
          {...input}
          ref={(node) => {
            element.current = node;
            node?.setCustomValidity(problem);
            if (node) onFinishTyping(node, finish);
          }}
          role="combobox"
          aria-expanded={Boolean(list)}
          aria-invalid={value.some(isWrong)}
          autoComplete="off"
          required={required && !value.length}
          className="min-w-20 flex-1 px-1 outline-none"
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
          onFocus={value.some(isWrong) ? undefined : open}
          onClick={open}
          onBlur={finish}
          onKeyDown={(event) => {
            input.onKeyDown(event);
            if (event.key === "Enter" && typed && !event.defaultPrevented && !event.nativeEvent.isComposing) {
              event.preventDefault();
              finish();
            }
          }}
        />
        <div className="absolute inset-x-0 bottom-0">{list}</div>
      </div>
      {value.some(isWrong) && (
        <p role="alert" className="text-xs text-bad wrap-anywhere">
          {problem}
        </p>
      )}
    </>
  );
}
