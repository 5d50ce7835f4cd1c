import { t } from "~/text";
import { ApiError, type Got } from "./client";

/** Only XMLHttpRequest tells how much it has sent. */
function upload<Reply>(url: string, file: File, onProgress?: (share: number) => void): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open("POST", url);
    call.setRequestHeader("Content-Type", "application/octet-stream");
    call.upload.onprogress = (event) => onProgress?.(event.loaded / (event.total || 1));
    call.onerror = () => reject(new ApiError(t("error.upload"), 503));
    call.onload = () =>
      call.status === 200
        ? resolve(JSON.parse(call.response))
        : reject(ApiError.from(call.status, call.response));
    call.send(file);
  });
}

const inCollection = (name: string) => `/api/v1/collections/${encodeURIComponent(name)}`;

export const uploadAttachment = (file: File) =>
  upload<Got<"Attachment">>(`/api/v1/attachments?${new URLSearchParams({ name: file.name })}`, file);

export function uploadDocument(
  collection: string,
  path: string,
  file: File,
  readers: string[],
  onProgress: (share: number) => void,
) {
  const query = new URLSearchParams([["path", path], ...readers.map((reader) => ["readers", reader])]);
  query.set("modified_time", new Date(file.lastModified).toISOString());
  return upload<Got<"Document">>(`${inCollection(collection)}/documents?${query}`, file, onProgress);
}

export const documentUrl = (collection: string, path: string) =>
  `${inCollection(collection)}/files/${encodeURIComponent(path)}`;

export const pagePictureUrl = (collection: string, path: string, page: number) =>
  `${inCollection(collection)}/pagePictures/${encodeURIComponent(path)}?page=${page}`;

export function saveAs(name: string, text: string) {
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(new Blob([text])),
    download: name,
  });
  link.click();
  URL.revokeObjectURL(link.href);
}

/** UTF-8, or UTF-16 with its byte order mark. `File.text` would turn anything else into rubbish. */
export async function textOf(file: File): Promise<string> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2).join()];
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Error(t("error.encoding", { name: file.name }));
  }
}

/** As the API takes bytes. */
export function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
