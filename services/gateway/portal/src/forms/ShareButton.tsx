import { Share2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type Key, t } from "~/text";
import { Button, Copyable } from "~/ui/controls";
import { FormDialog } from "~/ui/Dialog";
import { Fields } from "./Fields";

type Props = {
  readers: string[];
  act: (readers: string[]) => Promise<unknown>;
  label?: Key;
  hint?: Key;
  quiet?: boolean;
  /** Says what the readers who are chosen so far would get. */
  preview?: (readers: string[]) => ReactNode;
};

export function ShareButton({
  readers,
  act,
  label = "field.shared_with",
  hint = "hint.share_answer",
  quiet,
  preview,
}: Props) {
  const [values, setValues] = useState<{ readers: string[] }>();
  return (
    <>
      <Button icon={Share2} look={quiet ? "quiet" : undefined} onClick={() => setValues({ readers })}>
        {t("action.share")}
      </Button>
      {values && (
        <FormDialog
          title={t("action.share")}
          submit={t("action.save")}
          act={() => act(values.readers)}
          onClose={() => setValues(undefined)}
        >
          {/* Above the picker, whose suggestions would cover it. */}
          {preview?.(values.readers)}
          <Fields
            fields={[{ name: "readers", type: "names", of: "Subject", label, hint }]}
            values={values}
            onChange={setValues}
          />
          <Copyable label={t("field.link")} text={location.href} />
        </FormDialog>
      )}
    </>
  );
}
