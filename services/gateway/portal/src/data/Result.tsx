import clsx from "clsx";
import { ChartColumn, Download } from "lucide-react";
import { useState } from "react";
import type { Got } from "~/api/client";
import { saveAs } from "~/api/files";
import { t } from "~/text";
import { number } from "~/text/format";
import { Button } from "~/ui/controls";
import { Problem } from "~/ui/Problem";
import { More } from "~/ui/Table";
import { Chart, measuresOf } from "./Chart";
import { cellText, csvOf } from "./csv";

const AT_ONCE = 100;
const reveal = (element: HTMLElement | null) =>
  element?.scrollIntoView({ block: "center", inline: "center" });

type Props = { result: Got<"QueryResult">; cell?: { row: number | null; column: number | null } };

export function Result({ result: { columns, truncated, warnings, ...result }, cell }: Props) {
  const rows = result.rows as unknown[][];
  const [count, setCount] = useState(AT_ONCE + (cell?.row ?? 0));
  const [isCharted, setCharted] = useState(false);
  const measures = measuresOf(rows);
  return (
    <section aria-label={t("data.result")} className="flex min-w-0 flex-col gap-3">
      <div className="flex flex-wrap items-center gap-2">
        <p className="flex-1 text-dim">
          {t(truncated ? "data.first_rows" : "data.rows", { count: number(rows.length) })}
        </p>
        {measures.length > 0 && rows.length > 1 && (
          <Button icon={ChartColumn} aria-pressed={isCharted} onClick={() => setCharted(!isCharted)}>
            {t("data.chart")}
          </Button>
        )}
        <Button icon={Download} onClick={() => saveAs("result.csv", csvOf([columns, ...rows]))}>
          CSV
        </Button>
      </div>
      <Problem error={warnings.join("\n")} />
      {isCharted && <Chart columns={columns} rows={rows} />}
      <div className="card max-h-[32rem] overflow-auto" tabIndex={0}>
        <table className="w-full text-left tabular-nums">
          <thead>
            <tr>
              {columns.map((name, column) => (
                <th
                  key={column}
                  scope="col"
                  className={clsx(
                    "caption sticky top-0 bg-card px-3 py-2",
                    measures.includes(column) && "text-right",
                  )}
                >
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.slice(0, count).map((values, row) => (
              <tr key={row} className="border-t">
                {values.map((value, column) => (
                  <td key={column} className={clsx("px-3 py-1.5", measures.includes(column) && "text-right")}>
                    {row === cell?.row && (cell.column === null || column === cell.column) ? (
                      <mark ref={reveal}>{cellText(value)}</mark>
                    ) : (
                      cellText(value)
                    )}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <More more={rows.length > count ? () => setCount(count + AT_ONCE) : undefined} />
    </section>
  );
}
