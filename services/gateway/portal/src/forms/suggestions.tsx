import { type KeyboardEvent, useId, useState } from "react";
import { t } from "~/text";

export type Suggestion = { value: string; label: string; detail?: string };

/**
 * A list under an input, which arrow keys move through and Enter picks from. With `autoHighlight`, typing
 * highlights the first suggestion. That suits only inputs where a wrong guess is harmless.
 */
export function useSuggestions(
  suggestions: Suggestion[],
  pick: (value: string) => void,
  { autoHighlight = false } = {},
) {
  const id = useId();
  const [isOpen, setOpen] = useState(false);
  const [hasTyped, setHasTyped] = useState(false);
  // By value, so that a late search result can't put another suggestion under the highlight.
  const [highlighted, setHighlighted] = useState<string>();
  const shown = isOpen ? suggestions.slice(0, 8) : [];
  const place = shown.findIndex(({ value }) => value === highlighted);
  const active = autoHighlight && hasTyped ? Math.max(place, 0) : place;
  const choose = (value: string) => {
    pick(value);
    setOpen(false);
  };
  const opener = (isTyping: boolean) => () => {
    setOpen(true);
    setHasTyped(isTyping);
    setHighlighted(undefined);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const current = shown[active];
    if (!shown.length || event.nativeEvent.isComposing) return;
    if (event.key === "Enter" && current) choose(current.value);
    else if (event.key === "Escape") setOpen(false);
    else if (event.key === "ArrowDown") setHighlighted(shown[(active + 1) % shown.length]?.value);
    else if (event.key === "ArrowUp") setHighlighted(shown.at(Math.max(active, 0) - 1)?.value);
    else return;
    event.preventDefault();
  };
  const list = shown.length > 0 && (
    <div
      id={id}
      role="listbox"
      aria-label={t("form.suggestions")}
      className="card absolute top-full z-20 mt-1 w-full p-1 shadow-lg"
    >
      {shown.map(({ value, label, detail }, index) => (
        <div
          key={value}
          id={`${id}-${index}`}
          role="option"
          tabIndex={-1}
          aria-selected={index === active}
          className="flex cursor-pointer justify-between gap-3 truncate rounded-md px-2 py-1.5 hover:bg-tint aria-selected:bg-tint"
          onMouseDown={(event) => {
            event.preventDefault(); // the input keeps the focus
            choose(value);
          }}
        >
          {label} <span className="truncate text-dim">{detail}</span>
        </div>
      ))}
    </div>
  );
  const input = {
    "aria-autocomplete": "list" as const,
    "aria-controls": list ? id : undefined,
    "aria-activedescendant": list && active >= 0 ? `${id}-${active}` : undefined,
    onKeyDown,
    onInput: opener(true),
  };
  return { list, input, open: opener(false), close: () => setOpen(false) };
}
