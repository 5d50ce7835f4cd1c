/** Lets an action wait for inputs whose text is not a value yet, such as a name that must be looked up. */

const finishers = new WeakMap<Element, () => Promise<void>>();

/** Registers how an input turns its text into a value. The value must be rendered when `finish` resolves. */
export function onFinishTyping(input: Element, finish: () => Promise<void>) {
  finishers.set(input, finish);
}

/** Finishes each input of a form, and returns whether all are valid. If one is not, it is shown. */
export async function finishTyping(form: HTMLFormElement): Promise<boolean> {
  for (const input of [...form.elements]) await finishers.get(input)?.();
  // A browser can't point at an input that is folded away.
  for (const details of form.querySelectorAll<HTMLDetailsElement>("details:has(:invalid)"))
    details.open = true;
  return form.reportValidity();
}
