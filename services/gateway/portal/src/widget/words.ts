import { fillIn, type Translate, texts } from "~/text/evidence";

/** Apart from the portal's catalog, which is larger than the whole widget. */
const english = {
  title: "Ask us",
  question: "Question",
  send: "Send",
  stop: "Stop",
  close: "Close",
  restart: "New conversation",
  sources: "Sources",
  working: "Working…",
  waiting: "Waiting for someone to decide…",
  retrying: "The service is busy or away. Trying again at {time}…",
  stopped: "Stopped.",
  failed: "Sorry, there is no answer. Please try again.",
  busy: "There are too many questions just now. Please try again in a moment.",
  closeSource: "Close the source",
  hiddenSource: "This source can't be shown here.",
};
const chinese: typeof english = {
  title: "向我们提问",
  question: "问题",
  send: "发送",
  stop: "停止",
  close: "关闭",
  restart: "新对话",
  sources: "来源",
  working: "处理中…",
  waiting: "正在等待他人处理…",
  retrying: "服务繁忙或暂时不可用，将于 {time} 重试…",
  stopped: "已停止。",
  failed: "抱歉，未能作答，请重试。",
  busy: "当前提问过多，请稍后再试。",
  closeSource: "关闭来源",
  hiddenSource: "此来源无法在这里显示。",
};

const isChinese = (document.documentElement.lang || navigator.language).startsWith("zh");

export const words = isChinese ? chinese : english;
export const t: Translate = (key, values) => fillIn(texts[key], isChinese, values);
