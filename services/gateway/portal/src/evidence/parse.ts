/** Turns an answer's Markdown into a tree of elements that is safe to show, in the portal and the widget. */
import type { Root, Text } from "hast";
import type { Image, ImageReference, Nodes } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { gfmFromMarkdown } from "mdast-util-gfm";
import { type Handlers, toHast } from "mdast-util-to-hast";
import { gfm } from "micromark-extension-gfm";
import { sanitizeUri } from "micromark-util-sanitize-uri";
import { tag } from "./spans";

const SAFE_PROTOCOL = /^(https?|ircs?|mailto|xmpp)$/i;

const syntax = {
  // `[^1]` is a marker, so its definition starts no footnote.
  extensions: [gfm({ singleTilde: false }), { disable: { null: ["gfmFootnoteDefinition"] } }],
  // The one transform looks for more addresses to link, and drops the positions of the text around them.
  mdastExtensions: gfmFromMarkdown().map((extension) => ({ ...extension, transforms: [] })),
};

/** Fetching a picture would tell its host whatever the model put in its address. */
function describePicture(_: unknown, { alt }: Image | ImageReference) {
  return tag("span", { className: ["picture"] }, [{ type: "text", value: alt ?? "" }]);
}

function secureLinks(parent: Pick<Root, "children">) {
  for (const node of parent.children) {
    if (node.type !== "element") continue;
    secureLinks(node);
    if (node.tagName !== "a") continue;
    const href = sanitizeUri(String(node.properties.href), SAFE_PROTOCOL);
    node.properties = { href, title: href, target: "_blank", rel: ["noreferrer"] };
  }
}

export function parseAnswer(text: string): Root {
  const asWritten = ({ position }: Nodes): Text => ({
    type: "text",
    value: text.slice(position?.start.offset, position?.end.offset),
    position,
  });
  const handlers: Handlers = {
    html: (_, node) => asWritten(node),
    image: describePicture,
    imageReference: describePicture,
  };
  const root = toHast(fromMarkdown(text, syntax), { handlers }) as Root;
  secureLinks(root);
  return root;
}
