import "./styles.css";
import { MutationCache, QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { RouterProvider } from "@tanstack/react-router";
import { createRoot } from "react-dom/client";
import { ApiError } from "./api/client";
import { router } from "./router";
import { applyTheme } from "./shell/preferences";
import { language } from "./text";
import { ignoreRepeatedClicks, spendClick } from "./ui/clicks";

const mayPass = (error: Error) => !(error instanceof ApiError) || error.code >= 500;
const queries = new QueryClient({
  mutationCache: new MutationCache({ onMutate: spendClick }),
  defaultOptions: {
    // By default, calls would wait in silence while the browser thinks it is offline.
    mutations: { networkMode: "always" },
    queries: {
      networkMode: "always",
      refetchOnReconnect: true,
      retry: (failures, error) => failures < 2 && mayPass(error),
      staleTime: 2000,
    },
  },
});

applyTheme();
ignoreRepeatedClicks(window);
document.documentElement.lang = language;
createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <RouterProvider router={router} />
  </QueryClientProvider>,
);
