import { useState } from "react";
import { t } from "~/text";
import { subject } from "~/text/format";
import { FormDialog } from "~/ui/Dialog";
import type { Picked, Planned } from "./uploads";

const SKIP = "";

type Props = {
  planned: Planned[];
  readers: string[];
  onChosen: (files: Picked[]) => void;
  onClose: () => void;
};

export const audienceOf = (readers: string[]) =>
  readers.length
    ? t("knowledge.only_for", { readers: readers.map(subject).join(", ") })
    : t("knowledge.for_all");

const isTaken = ({ path, matches }: Planned) => matches.some((each) => each.path === path);

/** Asks where each file that has a document's name should go. `readers` are those given with the upload. */
export function NameMatches({ planned, readers, onChosen, onClose }: Props) {
  // Only a file that fits one path exactly has a default. A wrong guess would lose a document, or open it.
  const [paths, setPaths] = useState(() =>
    planned.map((each) => (each.matches.length === (isTaken(each) ? 1 : 0) ? each.path : undefined)),
  );
  const choose = async () =>
    onChosen(planned.flatMap(({ file }, index) => (paths[index] ? [{ path: paths[index], file }] : [])));
  const optionsFor = (upload: Planned) => {
    const replacements = upload.matches.map((document) => ({
      path: document.path,
      label: t("knowledge.replace_path", { path: document.path }),
      detail: audienceOf(readers.length ? readers : document.readers),
    }));
    const asNew = {
      path: upload.path,
      label: t("knowledge.add_as", { path: upload.path }),
      detail: audienceOf(readers),
    };
    const skip = { path: SKIP, label: t("knowledge.skip"), detail: "" };
    return isTaken(upload) ? [...replacements, skip] : [...replacements, asNew, skip];
  };
  return (
    <FormDialog title={t("knowledge.matches")} submit={t("knowledge.upload")} act={choose} onClose={onClose}>
      {planned.map(
        (upload, index) =>
          upload.matches.length > 0 && (
            <fieldset key={index} className="flex min-w-0 flex-col gap-2">
              <legend className="mb-2 font-medium wrap-anywhere">{upload.path}</legend>
              {optionsFor(upload).map(({ path, label, detail }) => (
                <label key={path} className="flex items-start gap-2 wrap-anywhere">
                  <input
                    type="radio"
                    className="mt-0.5 size-4 shrink-0"
                    name={`file-${index}`}
                    required
                    checked={paths[index] === path}
                    disabled={path !== SKIP && paths[index] !== path && paths.includes(path)}
                    onChange={() => setPaths(paths.with(index, path))}
                  />
                  <span>
                    {label} <span className="block text-xs text-dim">{detail}</span>
                  </span>
                </label>
              ))}
            </fieldset>
          ),
      )}
    </FormDialog>
  );
}
