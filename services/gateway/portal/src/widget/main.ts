/** The chat widget: `<script src="…/widget.js" data-key="…" async>`. */

import marks from "~/evidence/marks.css?inline";
import { ignoreRepeatedClicks, spendClick } from "~/ui/clicks";
import { newChat } from "./chat";
import { element } from "./dom";
import { closeSheet, openSheet, sheet } from "./sheet";
import { turnView } from "./view";
import styles from "./widget.css?inline";
import { words } from "./words";

const script = document.currentScript as HTMLScriptElement;
const { key = "", title = words.title, greeting = "", color = "" } = script.dataset;

const launcher = element(
  "button",
  { className: "launcher", ariaExpanded: "false", onclick: () => show(true) },
  title,
);
const thread = element("div", { className: "thread", role: "log", tabIndex: 0, ariaLabel: title });
const question = element("textarea", {
  rows: 1,
  required: true,
  ariaLabel: words.question,
  placeholder: words.question,
});
const action = element("button", { formNoValidate: true });
const form = element("form", {}, question, action);
const header = element(
  "header",
  {},
  element("h2", {}, title),
  element("button", { ariaLabel: words.restart, title: words.restart, onclick: restart }, "↺"),
  element("button", { ariaLabel: words.close, title: words.close, onclick: () => show(false) }, "✕"),
);
const panel = element(
  "section",
  { role: "dialog", ariaLabel: title, hidden: true },
  header,
  thread,
  sheet,
  form,
);
const views = new WeakMap<object, HTMLElement>(); // of turns that are over, so that an opened source stays open
let isDrawn = true;
const chat = newChat(script.src.replace(/\/widget\.js.*/, ""), key, () => {
  if (isDrawn) requestAnimationFrame(draw);
  isDrawn = false;
});

function draw() {
  isDrawn = true;
  const wasAtTheEnd = thread.scrollHeight - thread.scrollTop - thread.clientHeight < 40;
  const wanted = chat.turns.map((turn) => {
    const view = views.get(turn) ?? turnView(turn, (cited) => openSheet(cited, turn));
    if (turn.isOver) views.set(turn, view);
    return view;
  });
  for (const view of thread.querySelectorAll("article")) if (!wanted.includes(view)) view.remove();
  thread.append(...wanted.filter((view) => !view.isConnected));
  action.textContent = chat.isBusy() ? words.stop : words.send;
  if (wasAtTheEnd) thread.scrollTop = thread.scrollHeight;
}

function show(isOpen: boolean) {
  spendClick(); // the panel opens with Send where the launcher was
  panel.hidden = !isOpen;
  launcher.hidden = isOpen;
  launcher.ariaExpanded = String(isOpen);
  (isOpen ? question : launcher).focus();
  thread.scrollTop = thread.scrollHeight;
}

function restart() {
  closeSheet();
  chat.restart();
}

function submit(event: Event) {
  event.preventDefault();
  spendClick(); // Send turns into Stop under the pointer
  if (chat.isBusy()) return chat.stop();
  if (!sheet.hidden) {
    closeSheet();
    question.focus();
  }
  if (question.value.trim()) chat.ask(question.value.trim());
  question.value = "";
}

function mount() {
  const host = element("div", { id: "citewell-widget" });
  const root = host.attachShadow({ mode: "open" });
  const styleSheet = new CSSStyleSheet();
  styleSheet.replaceSync(styles + marks); // a page's Content-Security-Policy may forbid a style element
  root.adoptedStyleSheets = [styleSheet];
  root.append(launcher, panel);
  ignoreRepeatedClicks(root);
  if (color) host.style.setProperty("--accent", color);
  if (greeting) thread.append(element("p", {}, greeting));
  document.body.append(host);
  draw();
}

form.onsubmit = submit;
panel.onkeydown = (event) => {
  event.stopPropagation(); // or the page's own shortcuts would take what is typed
  if (event.key === "Escape") {
    if (sheet.hidden) show(false);
    else closeSheet();
  }
  if (event.key === "Enter" && event.target === question && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    if (!chat.isBusy()) submit(event);
  }
};
if (document.body) mount();
else document.addEventListener("DOMContentLoaded", mount);
