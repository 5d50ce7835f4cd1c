import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate, useParams, useSearch } from "@tanstack/react-router";
import { BookOpen, History } from "lucide-react";
import { useState } from "react";
import { api, reply } from "~/api/client";
import { useMe } from "~/api/me";
import { useResources } from "~/api/resources";
import type { Cited } from "~/evidence/targets";
import { ShareAnswers, type SharedAnswer } from "~/runs/ShareAnswers";
import { t } from "~/text";
import { IconButton } from "~/ui/controls";
import { DeleteButton } from "~/ui/Dialog";
import { Empty, Pending, useTitle } from "~/ui/Page";
import { Conversations } from "./Conversations";
import { WithSource } from "./SourcePanel";
import { Thread } from "./Thread";
import { useReadableCollections } from "./useReadableCollections";

export default function Chat() {
  const { id } = useParams({ from: "/chat/{-$id}" });
  const [isListOpen, setListOpen] = useState(false);
  const [cited, setCited] = useState<Cited & { conversation?: string }>();
  const shown = cited?.conversation === id ? cited : undefined;
  return (
    <div className="relative flex min-h-0 flex-1">
      <div
        className={`${isListOpen ? "absolute inset-y-0 z-20 flex shadow-xl" : `hidden ${shown ? "2xl:flex" : "lg:flex"}`} w-60 shrink-0 flex-col border-r bg-page`}
      >
        <Conversations onPick={() => setListOpen(false)} />
      </div>
      <WithSource cited={shown} onClose={() => setCited(undefined)}>
        <Conversation
          id={id}
          onCite={(each) => setCited({ ...each, conversation: id })}
          onList={() => setListOpen(!isListOpen)}
        />
      </WithSource>
    </div>
  );
}

function Conversation({
  id,
  onCite,
  onList,
}: {
  id?: string;
  onCite: (cited: Cited) => void;
  onList: () => void;
}) {
  const me = useMe();
  const navigate = useNavigate();
  const { agent, collection, path } = useSearch({ from: "/chat/{-$id}" });
  const [agents, collections] = [useResources("Agent"), useReadableCollections()];
  const params = { path: { id: id ?? "" } };
  const { data: conversation, error } = useQuery({
    queryKey: ["conversation", id],
    queryFn: () => reply(api.GET("/api/v1/conversations/{id}", { params })),
    enabled: Boolean(id),
  });
  const title = conversation?.title ?? t("chat.new");
  const isOwn = conversation?.owner === me.principal;
  const open = (next?: string) => navigate({ to: "/chat/{-$id}", params: { id: next } });
  useTitle(title);
  return (
    <>
      <header className="flex h-13 shrink-0 items-center gap-1 border-b px-3 md:px-5">
        <h1 className="min-w-0 flex-1 truncate text-sm font-medium tracking-normal">{title}</h1>
        {isOwn && (
          <>
            <ShareAnswers
              quiet
              id={conversation.id}
              readers={conversation.readers}
              load={() => answersIn(conversation.id)}
              share={(readers) => api.POST("/api/v1/conversations/{id}:share", { params, body: { readers } })}
            />
            <DeleteButton
              compact
              name={title}
              warning={t("chat.delete_warning")}
              act={() => api.DELETE("/api/v1/conversations/{id}", { params }).then(() => open())}
            />
          </>
        )}
        <IconButton icon={History} label={t("chat.conversations")} className="lg:hidden" onClick={onList} />
      </header>
      {!agents.data || !collections.data || (id && !conversation) ? (
        <Pending error={error ?? agents.error ?? collections.error} />
      ) : id || agents.data.length || collections.data.length ? (
        <Thread
          key={id ?? agent}
          conversation={id}
          isOwn={!id || isOwn}
          preferredAgent={agent}
          scope={{ collection, path }}
          onScope={(scope) => navigate({ to: ".", search: { agent, ...scope }, replace: true })}
          onStarted={open}
          onCite={onCite}
        />
      ) : (
        <div className="m-auto p-4">
          <Empty icon={BookOpen} text={t("empty.chat")}>
            <Link to="/welcome" className="btn primary">
              {t("welcome.start")}
            </Link>
          </Empty>
        </div>
      )}
    </>
  );
}

/** All of them, oldest first, and not only those that are on the screen. */
async function answersIn(conversation_id: string): Promise<SharedAnswer[]> {
  const answers: SharedAnswer[] = [];
  let page_token = "";
  do {
    const params = { path: { conversation_id }, query: { page_token, page_size: 500 } };
    const page = await reply(api.GET("/api/v1/conversations/{conversation_id}/turns", { params }));
    answers.push(...page.turns);
    page_token = page.next_page_token;
  } while (page_token);
  return answers.toReversed();
}
