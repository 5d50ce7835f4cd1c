import { useQuery } from "@tanstack/react-query";
import { useCallback, useState } from "react";
import { type Got, request } from "~/api/client";
import { Pending } from "~/ui/Page";

type Props = { url: string; label: string; boxes: Got<"Box">[] };

const MARGIN = 0.003; // of the page, so that the highlight doesn't touch the letters
const percent = (fraction: number) => `${fraction * 100}%`;
const reveal = (element: HTMLElement | null) => element?.scrollIntoView({ block: "center" });

/** Shows a page, and scrolls to the boxes on it. They are placed in percentages, so they fit at any size. */
export function PagePicture({ url, label, boxes }: Props) {
  const { data: jpeg, error } = useQuery({
    queryKey: ["pagePicture", url],
    queryFn: async () => (await request(url)).blob(),
    staleTime: "static",
    gcTime: 0, // the document may have been replaced by the time that the source is opened again
    retry: false,
  });
  const [isLoaded, setIsLoaded] = useState(false);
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
    <div className="relative isolate shrink-0 overflow-hidden rounded-lg border">
      <img ref={show} alt={label} className="block w-full" onLoad={() => setIsLoaded(true)} />
      {isLoaded &&
        boxes.map(({ left, top, right, bottom }, index) => (
          <span
            key={index}
            ref={index === 0 ? reveal : undefined}
            data-highlight
            className="absolute rounded-xs bg-[#fdf0a8] outline outline-[#d9a400] mix-blend-multiply"
            style={{
              left: percent(left - MARGIN),
              top: percent(top - MARGIN),
              width: percent(right - left + 2 * MARGIN),
              height: percent(bottom - top + 2 * MARGIN),
            }}
          />
        ))}
    </div>
  );
}
