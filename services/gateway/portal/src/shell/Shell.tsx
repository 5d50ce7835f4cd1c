import { useQuery } from "@tanstack/react-query";
import { Link, type LinkProps, Outlet } from "@tanstack/react-router";
import clsx from "clsx";
import {
  Activity,
  Archive,
  BookOpen,
  Bot,
  Cable,
  CalendarClock,
  CircleUser,
  Compass,
  Cpu,
  Database,
  Inbox,
  ListChecks,
  Lock,
  type LucideIcon,
  Menu,
  MessageSquare,
  Settings,
  Workflow,
  Wrench,
} from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { ApiError, api, reply, type Schemas } from "~/api/client";
import { Me, useMe } from "~/api/me";
import { useApprovals } from "~/runs/useApprovals";
import { t, type Under } from "~/text";
import { subject } from "~/text/format";
import { Badge, IconButton } from "~/ui/controls";
import { Empty, Page, Pending } from "~/ui/Page";
import logo from "./logo.svg";

const places: [Under<"nav">, LinkProps["to"], LucideIcon, Schemas["Permission"]][] = [
  ["chat", "/chat/{-$id}", MessageSquare, "run"],
  ["approvals", "/approvals", Inbox, "run"],
  ["knowledge", "/knowledge", BookOpen, "read"],
  ["connectors", "/connectors", Cable, "build"],
  ["data", "/data/{-$section}", Database, "read"],
  ["agents", "/agents", Bot, "read"],
  ["workflows", "/workflows", Workflow, "read"],
  ["tools", "/tools", Wrench, "build"],
  ["tests", "/tests", ListChecks, "build"],
  ["models", "/models", Cpu, "administer"],
  ["runs", "/runs", Activity, "run"],
  ["archive", "/archive", Archive, "signed_in"],
  ["automation", "/automation/{-$section}", CalendarClock, "run"],
  ["admin", "/admin/{-$section}", Settings, "audit"],
];

export function Shell() {
  const { data, error } = useQuery({ queryKey: ["me"], queryFn: () => reply(api.GET("/api/v1/me")) });
  const isSignedOut = !data && error instanceof ApiError && error.code === 401;
  useEffect(() => {
    if (isSignedOut)
      location.replace(`/login?${new URLSearchParams({ return_to: location.pathname + location.search })}`);
  }, [isSignedOut]);
  if (!data) return <Pending error={error} />;
  return (
    <Me value={data}>
      <div className="flex h-dvh flex-col md:flex-row">
        <a href="#content" className="btn absolute -top-20 left-2 z-50 focus:top-2">
          {t("nav.skip")}
        </a>
        <Navigation />
        <main
          id="content"
          tabIndex={-1}
          className="relative flex min-h-0 min-w-0 flex-1 flex-col overflow-y-auto outline-none"
        >
          <Outlet />
        </main>
      </div>
    </Me>
  );
}

function Navigation() {
  const me = useMe();
  const [isOpen, setOpen] = useState(false);
  const own = useApprovals({ enabled: me.may("run") }).items ?? [];
  const stranded = useApprovals({ enabled: me.may("run"), stranded: true }).items ?? [];
  const waiting = own.length + stranded.length;
  const close = () => setOpen(false);
  return (
    <nav
      aria-label={t("nav.main")}
      className="flex shrink-0 flex-col gap-3 border-b bg-side p-2 md:w-50 md:border-r md:border-b-0 md:p-3"
    >
      <div className="flex items-center justify-between">
        <Link
          to="/"
          className="flex items-center gap-2.5 px-1.5 py-1 text-base font-semibold"
          onClick={close}
        >
          <img src={logo} alt="" className="size-6" /> Citewell
        </Link>
        <IconButton
          icon={Menu}
          label={t("nav.menu")}
          aria-expanded={isOpen}
          className="md:hidden"
          onClick={() => setOpen(!isOpen)}
        />
      </div>
      <div className={clsx("flex-1 flex-col gap-0.5 md:flex", isOpen ? "flex" : "hidden")}>
        {places
          .filter(([, , , permission]) => me.may(permission))
          .map(([name, to, Icon]) => (
            <Link
              key={name}
              to={to}
              params={{ id: undefined, section: undefined } as never}
              className="item"
              onClick={close}
            >
              <Icon /> <span className="flex-1">{t(`nav.${name}`)}</span>
              {name === "approvals" && Boolean(waiting) && <Badge tone="warn">{waiting}</Badge>}
            </Link>
          ))}
        <Link to="/account" className="item mt-auto" onClick={close}>
          <CircleUser /> <span className="truncate">{me.display_name || subject(me.principal)}</span>
        </Link>
      </div>
    </nav>
  );
}

export function NotFound() {
  return (
    <Page title={t("error.not_found")}>
      <Empty icon={Compass} text={t("error.not_found_advice")} />
    </Page>
  );
}

export function Needs({ permission, children }: { permission: Schemas["Permission"]; children: ReactNode }) {
  if (useMe().may(permission)) return children;
  return (
    <Page title={t("error.forbidden")}>
      <Empty icon={Lock} text={t("error.forbidden_advice")} />
    </Page>
  );
}
