import { language, t } from ".";

const unit = (name: string, value: number) =>
  value.toLocaleString(language, { style: "unit", unit: name, maximumFractionDigits: value < 10 ? 1 : 0 });

export const number = (value: number) => value.toLocaleString(language);
export const cost = (value: number) =>
  value.toLocaleString(language, { maximumFractionDigits: value < 1 ? 4 : 2 });

export function time(iso: string | null): string {
  return iso ? new Date(iso).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" }) : "";
}

export const date = (iso: string | null) =>
  iso ? new Date(iso).toLocaleDateString(language, { dateStyle: "medium" }) : "";

export const modified = (iso: string | null) => (iso ? t("knowledge.modified", { date: date(iso) }) : "");

export function duration(start: string | null, end: string | null): string {
  if (!start || !end) return "";
  return seconds((Date.parse(end) - Date.parse(start)) / 1000);
}

export function seconds(count: number): string {
  if (count < 1) return unit("millisecond", count * 1000);
  if (count < 120) return unit("second", count);
  return count < 7200 ? unit("minute", count / 60) : unit("hour", count / 3600);
}

export function size(bytes: number): string {
  return bytes < 1e6 ? unit("kilobyte", Math.max(bytes / 1e3, 0.1)) : unit("megabyte", bytes / 1e6);
}

/** Such as `group:finance`, as people would say it. */
export function subject(name: string): string {
  if (name === "everyone") return t("subject.everyone");
  if (name.startsWith("group:")) return t("subject.group", { name: name.slice(6) });
  return name.replace(/^(user|service_account):/, "");
}
