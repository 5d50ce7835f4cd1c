/**
 * Makes a double click count as one. Disabling a button is not enough: a quick reply enables it again
 * between the two clicks, or moves another button under the pointer.
 */

/** Two taps or key presses within this time are one gesture. It is the usual time for a double click. */
const REPEAT_MS = 500;

let latest: MouseEvent | undefined;
let isSpent = false;

/** Notes that the latest click has had its effect. Clicks that send nothing, as on Undo, may repeat. */
export function spendClick() {
  isSpent = true;
}

/** Wraps the handler of a button that removes itself, and so brings its neighbour under the pointer. */
export const oncePerGesture = (remove: () => void) => () => {
  spendClick();
  remove();
};

function repeatsLatest(click: MouseEvent): boolean {
  if (!latest) return false;
  // Browsers count a mouse's clicks, but not key presses, and not all of them count taps.
  if ((click as PointerEvent).pointerType === "mouse" || click.detail > 1) return click.detail > 1;
  return click.target === latest.target && click.timeStamp - latest.timeStamp < REPEAT_MS;
}

/** Drops the repeats of a spent click, before any element under `root` sees them. */
export function ignoreRepeatedClicks(root: EventTarget) {
  const onClick = (event: Event) => {
    const click = event as MouseEvent;
    if (isSpent && repeatsLatest(click)) {
      click.preventDefault();
      click.stopPropagation();
    } else {
      isSpent = false;
    }
    latest = click;
  };
  // Or the second press would still move the focus, select a word or pick a suggestion.
  const onMouseDown = (event: Event) => {
    if (!isSpent || (event as MouseEvent).detail < 2) return;
    event.preventDefault();
    event.stopPropagation();
  };
  const onInput = () => {
    latest = undefined;
  };
  root.addEventListener("click", onClick, { capture: true });
  root.addEventListener("mousedown", onMouseDown, { capture: true });
  root.addEventListener("input", onInput, { capture: true });
}
