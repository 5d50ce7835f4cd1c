import type { Field } from "./fields";

/** The fields with which a search or an agent says which documents to look at. */
export const documentFilter = [
  { name: "paths", type: "names", advanced: true },
  { name: "metadata", type: "pairs", advanced: true },
  { name: "modified_after", type: "time", advanced: true },
  { name: "modified_before", type: "time", advanced: true },
] as const satisfies Field[];
