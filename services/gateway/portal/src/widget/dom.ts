import type { Nodes } from "hast";

type Tag = keyof HTMLElementTagNameMap;

export function element<Name extends Tag>(
  name: Name,
  properties: object,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Name] {
  const made = document.createElement(name);
  Object.assign(made, properties);
  made.append(...children);
  return made;
}

/** Builds the elements of an annotated answer. No text is ever read as HTML. */
export function toDom(node: Nodes): (Node | string)[] {
  if (node.type === "text") return [node.value];
  if (node.type === "root") return node.children.flatMap(toDom);
  if (node.type !== "element") return [];
  const { className, dataOpens, ...properties } = node.properties;
  const made = element(node.tagName as Tag, properties, ...node.children.flatMap(toDom));
  if (Array.isArray(className)) made.className = className.join(" ");
  if (dataOpens) made.dataset.opens = String(dataOpens);
  return [made];
}
