import { createContext, use, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { type Language, nameAt } from "./completion";
import type { InputProps } from "./fields";
import { useSuggestions } from "./suggestions";

/** Such as `state.total`. */
export const Variables = createContext<string[]>([]);

export function Formula({
  language,
  lines = 1,
  value,
  onChange,
  ...rest
}: InputProps<string> & { language: Language; lines?: number }) {
  const area = useRef<HTMLTextAreaElement>(null);
  const [caret, setCaret] = useState(0);
  const name = nameAt(language, value.slice(0, caret), value.slice(caret));
  const fitting = use(Variables).filter((each) => name && each !== name.typed && each.includes(name.typed));
  const { list, input, open, close } = useSuggestions(
    fitting.map((each) => ({ value: each, label: each })),
    (variable) => {
      const before = name?.completed(variable) ?? "";
      flushSync(() => onChange(before + value.slice(caret)));
      area.current?.setSelectionRange(before.length, before.length);
    },
    { autoHighlight: true },
  );
  return (
    <div className="relative flex">
      <textarea
        {...rest}
        {...input}
        ref={area}
        spellCheck={language === "template"}
        className={`input resize-none ${language === "template" ? "" : "font-mono text-xs leading-5"}`}
        style={{ minHeight: `${lines * 1.25 + 0.875}rem` }}
        value={value}
        onChange={(event) => {
          onChange(event.target.value);
          setCaret(event.target.selectionStart);
        }}
        onSelect={(event) => setCaret(event.currentTarget.selectionStart)}
        onFocus={() => value || open()}
        onBlur={close}
      />
      {list}
    </div>
  );
}
