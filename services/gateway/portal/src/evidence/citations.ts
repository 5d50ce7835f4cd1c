/** Turns the markers of an answer into buttons. */
import type { Element, ElementContent, Parents, Root, Text } from "hast";
import type { Translate } from "~/text/evidence";
import { type Marker, markerOf, PLACEHOLDER } from "./markers";
import { slicerOf, tag } from "./spans";
import { opens } from "./targets";

/** Links, code and the descriptions of pictures hold no buttons. */
const VERBATIM = ["a", "code", "span"];

function citationButton(number: number, t: Translate): Element {
  const properties = {
    type: "button",
    className: ["citation"],
    ariaLabel: t("source.numbered", { number }),
    ...opens("citation", number),
  };
  return tag("button", properties, [{ type: "text", value: String(number) }]);
}

/** `source` is the answer with a placeholder for each of the markers, and `root` was parsed from it. */
export function addCitations(root: Root, source: string, markers: Marker[], t: Translate) {
  function withButtons(node: Text): ElementContent[] {
    const placeholders = [...node.value.matchAll(PLACEHOLDER)];
    if (!placeholders.length) return [node];
    const slice = slicerOf(node, source);
    const nodes: ElementContent[] = [];
    let done = 0;
    for (const { 0: placeholder, index } of placeholders) {
      // The button has a margin in place of the space before the marker.
      const wordsEnd = node.value[index - 1] === " " ? index - 1 : index;
      if (wordsEnd > done) nodes.push(slice(done, wordsEnd));
      done = index + placeholder.length;
      const { position } = slice(index, done);
      const numbers = markerOf(placeholder, markers)?.numbers ?? [];
      nodes.push(...numbers.map((number) => ({ ...citationButton(number, t), position })));
    }
    if (done < node.value.length) nodes.push(slice(done, node.value.length));
    return nodes;
  }

  function asWritten(node: Text): Text {
    const value = node.value.replace(PLACEHOLDER, (found) => markerOf(found, markers)?.text ?? found);
    return { ...node, value };
  }

  function visit(parent: Parents, isVerbatim: boolean) {
    parent.children = (parent.children as ElementContent[]).flatMap((node) => {
      if (node.type === "text") return isVerbatim ? [asWritten(node)] : withButtons(node);
      if (node.type === "element") visit(node, isVerbatim || VERBATIM.includes(node.tagName));
      return [node];
    });
  }

  visit(root, false);
}
