import clsx from "clsx";
import { Check, Copy as CopyIcon, type LucideIcon } from "lucide-react";
import { type ComponentProps, type ReactNode, useRef, useState } from "react";
import { t, word } from "~/text";

type ButtonProps = ComponentProps<"button"> & { icon?: LucideIcon; look?: "primary" | "quiet" | "danger" };

export function Button({ icon: Icon, look, className, children, ...rest }: ButtonProps) {
  return (
    <button type="button" className={clsx("btn", look, className)} {...rest}>
      {Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: ButtonProps & { icon: LucideIcon; label: string }) {
  return <Button look="quiet" aria-label={label} title={label} {...rest} />;
}

export function FileButton({
  onFiles,
  multiple,
  ...rest
}: ButtonProps & { onFiles: (files: File[]) => void; multiple?: boolean }) {
  const picker = useRef<HTMLInputElement>(null);
  return (
    <>
      <input
        ref={picker}
        type="file"
        multiple={multiple}
        hidden
        onChange={({ target }) => {
          onFiles([...(target.files ?? [])]);
          target.value = ""; // so that the same file can be picked again
        }}
      />
      <Button {...rest} onClick={() => picker.current?.click()} />
    </>
  );
}

export function CopyButton({ text }: { text: string }) {
  const [isCopied, setCopied] = useState(false);
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
  // Only a secure origin has a clipboard.
  return (
    navigator.clipboard && (
      <IconButton icon={isCopied ? Check : CopyIcon} label={t("action.copy")} onClick={copy} />
    )
  );
}

export function Copyable({ label, text }: { label: string; text: string }) {
  return (
    <div>
      <p className="caption mb-1">{label}</p>
      <div className="flex items-center gap-2 rounded-lg border bg-side pl-3">
        <code className="min-w-0 flex-1 select-all py-2 text-xs wrap-anywhere">{text}</code>
        <CopyButton text={text} />
      </div>
    </div>
  );
}

const tones = {
  plain: "bg-tint text-dim",
  good: "bg-good/10 text-good",
  warn: "bg-warn/10 text-warn",
  bad: "bg-bad/10 text-bad",
  info: "bg-info/10 text-info",
};
type Tone = keyof typeof tones;

type BadgeProps = { tone?: Tone; wraps?: boolean; children: ReactNode };

export function Badge({ tone = "plain", wraps, children }: BadgeProps) {
  return (
    <span
      className={clsx(
        "rounded-full px-2 py-0.5 text-xs font-medium",
        wraps ? "box-decoration-clone" : "inline-block whitespace-nowrap",
        tones[tone],
      )}
    >
      {children}
    </span>
  );
}

const statusTones: Record<string, Tone> = {
  succeeded: "good",
  ready: "good",
  approved: "good",
  answered: "good",
  active: "good",
  running: "info",
  pending: "info",
  waiting: "warn",
  passed: "good",
  regressed: "bad",
  error: "warn",
  failed: "bad",
  rejected: "bad",
};

export const Status = ({ status }: { status: string | null }) => (
  <Badge tone={statusTones[status ?? ""]}>{word("status", status)}</Badge>
);

/** JSON is indented, and other text stays as it is. */
export function Value({ label, value }: { label?: string; value: unknown }) {
  if (value === "" || value === null || value === undefined) return null;
  return (
    <div className="min-w-0">
      {label && <p className="caption mb-1">{label}</p>}
      <pre className="code" tabIndex={0}>
        {indented(value)}
      </pre>
    </div>
  );
}

function indented(value: unknown): string {
  if (typeof value !== "string") return JSON.stringify(value, null, 2);
  try {
    // Parsing would round a long number.
    return /^[[{]/.test(value) && !/\d{16}/.test(value) ? indented(JSON.parse(value)) : value;
  } catch {
    return value;
  }
}

export function Progress({ label, share }: { label: string; share: number }) {
  return <progress aria-label={label} value={share} className="h-3 w-24 align-middle" />;
}
