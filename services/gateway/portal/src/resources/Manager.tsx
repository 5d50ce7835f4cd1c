/** The list and the form of any kind of resource. */
import { Link, useBlocker, useNavigate, useSearch } from "@tanstack/react-router";
import { Check, type LucideIcon, Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type Got, type Schemas, useAction } from "~/api/client";
import { useMe } from "~/api/me";
import { create, type Kind, useResource, useResources } from "~/api/resources";
import { Fields } from "~/forms/Fields";
import { type Field, named, type Values } from "~/forms/fields";
import { t } from "~/text";
import { Button } from "~/ui/controls";
import { Form } from "~/ui/Dialog";
import { Empty, Page, Pending } from "~/ui/Page";
import { Problem } from "~/ui/Problem";
import { type Column, Table } from "~/ui/Table";
import { ConflictNotice } from "./ConflictNotice";
import { DeleteResource } from "./DeleteResource";
import { useEdits } from "./useEdits";

const AT_ONCE = 100;

export type AsideProps<K extends Kind> = { typed: Schemas[K]; saved?: Got<K>; isSaved: boolean };
export type Managed<K extends Kind> = {
  kind: K;
  icon: LucideIcon;
  permission: Schemas["Permission"];
  blank?: Schemas[K];
  /** The field for a new one's name, if it is not the usual. */
  name?: Field<Schemas[K]>;
  fields: Field<Schemas[K]>[];
  columns: Column<Got<K>>[];
  /** Beside the form. */
  Aside?: (props: AsideProps<K>) => ReactNode;
  /** What deleting it does, besides affecting the resources that name it. */
  consequence?: (saved: Got<K>) => string | undefined;
  /** What is sent, if it is not just what was typed. */
  prepare?: (typed: Schemas[K]) => Schemas[K];
};
type Frame = { title: string; tabs?: ReactNode };
type Common = { name: string; owner: string };

export function Manager<K extends Kind>({ managed, ...frame }: Frame & { managed: Managed<K> }) {
  const search = useSearch({ strict: false });
  const { data, error } = useResource(managed.kind, search.name ?? "");
  if (search.new) return <Detail key={managed.kind} managed={managed} />;
  if (!search.name) return <List key={managed.kind} managed={managed} {...frame} />;
  return data ? (
    <Detail key={`${managed.kind}/${search.name}`} managed={managed} saved={data} />
  ) : (
    <Pending error={error} />
  );
}

function List<K extends Kind>({
  managed: { kind, icon, permission, columns },
  title,
  tabs,
}: Frame & { managed: Managed<K> }) {
  const mayCreate = useMe().may(permission);
  const { data, error } = useResources(kind);
  const [filter, setFilter] = useState("");
  const [count, setCount] = useState(AT_ONCE);
  const words = (each: object) => Object.values(each).flat().join(" ").toLowerCase();
  const found = data?.filter((each) => words(each).includes(filter.trim().toLowerCase()));
  const link = (each: Got<K>) => (
    <Link to="." search={{ name: (each as Common).name }} className="font-medium hover:underline">
      {(each as Common).name}
    </Link>
  );
  const add = mayCreate && (
    <Link to="." search={{ new: "yes" }} className="btn primary">
      <Plus /> {t(`new.${kind}`)}
    </Link>
  );
  return (
    <Page title={title} about={t(`about.${kind}`)} actions={add} tabs={tabs}>
      {data && data.length > 10 && (
        <input
          type="search"
          className="input max-w-xs"
          aria-label={t("action.find")}
          placeholder={t("action.find")}
          value={filter}
          onChange={({ target }) => setFilter(target.value)}
        />
      )}
      <Table
        items={found?.slice(0, count)}
        error={error}
        more={found && found.length > count ? () => setCount(count + AT_ONCE) : undefined}
        empty={
          <Empty
            icon={icon}
            text={t(filter ? "empty.filtered" : mayCreate ? `empty.${kind}` : "empty.unshared")}
          />
        }
        columns={[[t("field.name"), link], ...columns]}
      />
    </Page>
  );
}

function Detail<K extends Kind>({ managed, saved }: { managed: Managed<K>; saved?: Got<K> }) {
  const navigate = useNavigate();
  const title = (saved as Common | undefined)?.name ?? t(`new.${managed.kind}`);
  return (
    <Page title={title} back={{ to: ".", search: {} }}>
      <ResourceForm
        managed={managed}
        saved={saved}
        onCreated={(name) => navigate({ to: ".", search: { name }, replace: true, ignoreBlocker: true })}
        onDeleted={() => navigate({ to: ".", search: {}, ignoreBlocker: true })}
      />
    </Page>
  );
}

type FormProps<K extends Kind> = {
  managed: Omit<Managed<K>, "icon" | "columns">;
  saved?: Got<K>;
  onCreated?: (name: string) => unknown;
  onDeleted: () => unknown;
};

export function ResourceForm<K extends Kind>({ managed, saved, onCreated, onDeleted }: FormProps<K>) {
  const { kind, permission, blank, fields, Aside, prepare = (typed: Schemas[K]) => typed } = managed;
  const me = useMe();
  const stored = saved as Common | undefined;
  const edits = useEdits(kind, fields as Field[], saved as Values | undefined, blank);
  const { changes: edited, conflict } = edits;
  const typed = edits.typed as Schemas[K];
  const save = useAction(
    async () => ({
      sent: edited,
      result: await (saved
        ? edits.save((values) => prepare(values as Schemas[K]))
        : create(kind, prepare(typed))),
    }),
    ({ result }) => saved || onCreated?.((result as Common).name),
    ({ sent, result }) => result && edits.forget(sent),
  );
  useBlocker({ disabled: !edited, shouldBlockFn: () => !confirm(t("form.leave")) });
  const mayEdit = me.may(permission) && (!stored || me.mayEdit(stored));
  return (
    <div className={`grid items-start gap-8 ${Aside ? "lg:grid-cols-2" : "max-w-xl"}`}>
      <Form onSubmit={save.mutate}>
        <fieldset disabled={!mayEdit} className="flex min-w-0 flex-col gap-4">
          <Fields
            fields={saved ? fields : [managed.name ?? (named as Field<Schemas[K]>), ...fields]}
            values={typed}
            onChange={edits.edit}
          />
        </fieldset>
        {conflict && <ConflictNotice conflict={conflict} fields={fields as Field[]} />}
        <Problem error={save.error} />
        {mayEdit && (
          <div className="flex items-center gap-3">
            <Button type="submit" look="primary" disabled={save.isPending}>
              {t(saved ? "action.save" : "action.create")}
            </Button>
            <p role="status" className="mr-auto flex items-center gap-1 text-dim">
              {save.isSuccess && !edited && (
                <>
                  <Check /> {t("state.saved")}
                </>
              )}
            </p>
            {stored && me.mayDelete(stored) && (
              <DeleteResource
                kind={kind}
                name={stored.name}
                onDeleted={onDeleted}
                consequence={saved && managed.consequence?.(saved)}
              />
            )}
          </div>
        )}
      </Form>
      {Aside && <Aside typed={typed} saved={saved} isSaved={!edited} />}
    </div>
  );
}

export function Beside({ title, children }: { title: string; children: ReactNode }) {
  return (
    <section aria-label={title} className="card flex min-w-0 flex-col gap-4 p-5 lg:sticky lg:top-8">
      <h2>{title}</h2>
      {children}
    </section>
  );
}
