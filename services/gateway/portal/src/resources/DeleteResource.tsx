import { useIsFetching, useQuery } from "@tanstack/react-query";
import { api, reply } from "~/api/client";
import { type Kind, remove } from "~/api/resources";
import { t, word } from "~/text";
import { DeleteButton } from "~/ui/Dialog";
import { Pending } from "~/ui/Page";

type Props = { kind: Kind; name: string; onDeleted: () => unknown; consequence?: string };

/** Deletes a resource, after naming the others that use it. */
export function DeleteResource({ kind, name, onDeleted, consequence }: Props) {
  const isLoading = useIsFetching({ queryKey: ["dependents", kind, name] }) > 0;
  return (
    <DeleteButton name={name} isLoading={isLoading} act={() => remove(kind, name).then(onDeleted)}>
      {consequence && <p>{consequence}</p>}
      <Dependents kind={kind} name={name} />
    </DeleteButton>
  );
}

function Dependents({ kind, name }: { kind: Kind; name: string }) {
  const { data, error } = useQuery({
    queryKey: ["dependents", kind, name],
    queryFn: () => reply(api.GET("/api/v1/dependents", { params: { query: { kind, name } } })),
    gcTime: 0, // a list from an earlier look may be out of date
  });
  if (!data) return <Pending error={error} />;
  if (!data.dependents.length && !data.hidden_count) return null;
  return (
    <div className="flex flex-col gap-2 rounded-lg bg-warn/10 p-3">
      <p>{t("delete.in_use")}</p>
      <ul className="max-h-60 list-disc overflow-y-auto pl-5" tabIndex={0}>
        {data.dependents.map((each) => (
          <li key={`${each.kind}/${each.name}`} className="wrap-anywhere">
            {word("resource", each.kind)} <span className="font-medium">{each.name}</span>{" "}
            {each.version ? t("delete.live_version", { number: each.version }) : each.description}
          </li>
        ))}
        {data.hidden_count > 0 && <li>{t("delete.hidden", { count: data.hidden_count })}</li>}
      </ul>
    </div>
  );
}
