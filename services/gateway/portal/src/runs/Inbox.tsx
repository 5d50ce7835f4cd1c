import { Inbox as InboxIcon } from "lucide-react";
import { useState } from "react";
import type { Got } from "~/api/client";
import { t } from "~/text";
import { Empty, Page, Pending } from "~/ui/Page";
import { More } from "~/ui/Table";
import { ApprovalCard } from "./ApprovalCard";
import { StrandedCard } from "./StrandedCard";
import { useApprovals } from "./useApprovals";

type Approval = Got<"Approval">;

const keyOf = (approval: Approval) => `${approval.run_id}/${approval.id}`;

export default function Inbox() {
  const { items, error, more } = useApprovals();
  const stranded = useApprovals({ stranded: true });
  const waiting = new Map(items?.map((approval) => [keyOf(approval), approval]));
  // A request keeps its place once it has been shown, so that a click never lands on another one.
  const [seen, setSeen] = useState(waiting);
  const shown = new Map([...seen, ...waiting]);
  if (shown.size > seen.size) setSeen(shown);
  return (
    <Page title={t("nav.approvals")} about={t("about.approvals")}>
      {!(items && stranded.items) && <Pending error={error ?? stranded.error} />}
      <div className="flex max-w-2xl flex-col gap-4 empty:hidden">
        {[...shown].map(([key, approval]) => (
          <ApprovalCard key={key} approval={approval} isMine isGone={!waiting.has(key)} />
        ))}
        <More more={more} />
        {stranded.items?.map((approval) => (
          <StrandedCard key={keyOf(approval)} approval={approval} />
        ))}
        <More more={stranded.more} />
      </div>
      {items?.length === 0 && stranded.items?.length === 0 && (
        <Empty icon={InboxIcon} text={t("empty.approvals")} />
      )}
    </Page>
  );
}
