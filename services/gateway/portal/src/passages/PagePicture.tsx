import { useQuery } from "@tanstack/react-query";
import clsx from "clsx";
import { ZoomIn, ZoomOut } from "lucide-react";
import { useCallback, useState } from "react";
import { type Got, request } from "~/api/client";
import { t } from "~/text";
import { IconButton } from "~/ui/controls";
import { Pending } from "~/ui/Page";

type Props = { url: string; label: string; boxes: Got<"Box">[] };

const MARGIN = 0.003; // of the page, so that the highlight doesn't touch the letters
const percent = (fraction: number) => `${fraction * 100}%`;
const reveal = (element: HTMLElement | null) => element?.scrollIntoView({ block: "center", inline: "start" });

/** Shows a page, and scrolls to the boxes on it. */
export function PagePicture({ url, label, boxes }: Props) {
  const { data: jpeg, error } = useQuery({
    queryKey: ["pagePicture", url],
    queryFn: async () => (await request(url)).blob(),
    staleTime: "static",
    gcTime: 0, // the document may have been replaced by the time that the source is opened again
    retry: false,
  });
  const [isLoaded, setIsLoaded] = useState(false);
  const [isZoomed, setIsZoomed] = useState(false);
  const show = useCallback(
    (image: HTMLImageElement) => {
      const address = URL.createObjectURL(jpeg as Blob);
      image.src = address;
      return () => URL.revokeObjectURL(address);
    },
    [jpeg],
  );
  if (!jpeg) return <Pending error={error} />;
  return (
    <div className="relative shrink-0">
      {/* Its height leaves room for the passage's text below. */}
      <div className="max-h-[55dvh] overflow-auto rounded-lg border" tabIndex={0}>
        <div className={clsx("relative isolate overflow-clip", isZoomed && "w-[200%]")}>
          <img ref={show} alt={label} className="block w-full" onLoad={() => setIsLoaded(true)} />
          {/* The key makes it scroll to the highlight again after zooming. */}
          {isLoaded && <Highlight key={String(isZoomed)} boxes={boxes} />}
        </div>
      </div>
      <div className="card absolute top-2 right-5">
        <IconButton
          icon={isZoomed ? ZoomOut : ZoomIn}
          label={t(isZoomed ? "source.zoom_out" : "source.zoom_in")}
          onClick={() => setIsZoomed(!isZoomed)}
        />
      </div>
    </div>
  );
}

/** The boxes are placed in percentages of the page, so they fit at any size. */
function Highlight({ boxes }: Pick<Props, "boxes">) {
  return boxes.map(({ left, top, right, bottom }, index) => (
    <span
      key={index}
      ref={index === 0 ? reveal : undefined}
      data-highlight
      className="absolute scroll-mx-3 rounded-xs bg-[#fdf0a8] outline outline-[#d9a400] mix-blend-multiply"
      style={{
        left: percent(left - MARGIN),
        top: percent(top - MARGIN),
        width: percent(right - left + 2 * MARGIN),
        height: percent(bottom - top + 2 * MARGIN),
      }}
    />
  ));
}
