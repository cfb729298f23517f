// A box's id is its field in the store. What was typed goes there as it is, and the server reads it.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const boxes = all(".box");
const clashing = all(".clash").map((note) => byId(note.parentElement.dataset.of)); // as the page came

// Saving. What is typed is a draft in the browser's storage until the server has taken it.

const CHANGED = 409, REFUSED = 422; // the server's reasons
const edited = new Set();
let saves = Promise.resolve(); // one after another
let sending = 0;
let mustStay = false; // there is something new to read before the page is left

const draftOf = (box) => `coursekit ${document.body.dataset.drafts} ${box.id}`;

function noteEdit(box) {
  edited.add(box);
  localStorage.setItem(draftOf(box), box.value);
  showState();
}

function enter(box, text) {
  box.value = text;
  noteEdit(box);
  save(box);
}

function discard(box) {
  box.value = box.defaultValue;
  edited.delete(box);
  localStorage.removeItem(draftOf(box));
  warn(box);
}

function save(box) {
  if (!edited.delete(box)) return;
  const text = box.value;
  inTurn(box, async () => {
    if (text.trim() || box.defaultValue) { // a box that was empty before clears nothing
      box.dataset.seen = await send(box.id, text, box.dataset.seen);
      box.defaultValue = text.trim();
    }
    if (!edited.has(box)) localStorage.removeItem(draftOf(box));
  });
}

function inTurn(box, step) {
  sending += 1;
  showState();
  saves = saves.then(step).then(() => warn(box), (error) => {
    mustStay = true;
    edited.add(box);
    const remedy = { [CHANGED]: { Reload: reload }, [REFUSED]: {} }[error.status]
      ?? { "Try again": () => save(box) };
    warn(box, `Not saved: ${error.message}`, { ...remedy, Discard: () => discard(box) });
  }).finally(() => {
    sending -= 1;
    showState("Saved");
  });
}

async function send(field, text, seen) {
  const body = new URLSearchParams({ field, text, seen, _xsrf: document.body.dataset.xsrf });
  const reply = await ask(location.pathname, { method: "POST", body });
  const fresh = new DOMParser().parseFromString(reply.standing, "text/html");
  for (const part of [...fresh.body.children]) {
    const old = byId(part.id);
    if (old && old.outerHTML !== part.outerHTML) old.replaceWith(part);
  }
  mustStay ||= reply.waits;
  return reply.seen;
}

async function ask(address, options) {
  const response = await fetch(address, { ...options, signal: AbortSignal.timeout(60_000) })
    .catch(() => { throw new Error("coursekit mark does not answer. Is it still running?"); });
  const reply = await response.json().catch(() => undefined);
  if (response.ok && reply) return reply;
  const reason = response.status === 403 || response.redirected
    ? "open the address that coursekit mark printed in another tab, and try again."
    : "coursekit mark met an error. Its terminal says which.";
  throw Object.assign(new Error(reply?.refusal ?? reason), { status: response.status });
}

// Says under a box what has not been saved, with a button for each remedy. No words: all is well.
function warn(box, words, remedies) {
  byId(`unsaved-${box.id}`)?.remove();
  if (words) {
    const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
    const note = make("p", { id: `unsaved-${box.id}`, className: "unsaved with-button", role: "alert" });
    note.append(make("span", { textContent: words }));
    for (const [textContent, onclick] of Object.entries(remedies)) {
      note.append(make("button", { type: "button", textContent, onclick }));
    }
    byId(`about-${box.id}`).before(note);
  }
  showState();
}

function showState(otherwise = "") {
  const failed = all(".unsaved").length > 0;
  byId("state").classList.toggle("failed", failed);
  byId("state").textContent = failed ? "Not saved" : sending ? "Saving…" : edited.size ? "" : otherwise;
}

// The answer may have changed since, so only a person puts a draft back.
function offerDraft(box) {
  const draft = localStorage.getItem(draftOf(box));
  if (draft === null || draft.trim() === box.defaultValue) return localStorage.removeItem(draftOf(box));
  const words = draft.trim() ? `“${draft}” was typed here` : "This was cleared";
  warn(box, `${words}, and not saved.`, { "Save it": () => enter(box, draft), Discard: () => discard(box) });
}

// Moving. Nothing is left until it has been saved.

let current = byId(new URLSearchParams(location.search).get("at"));
let leaving = false;

const sectionOf = (node) => node.closest("section");
const here = () => new URLSearchParams({ at: sectionOf(current).dataset.at });

async function leave(whereTo) {
  if (leaving) return;
  lock(true); // or the first keys meant for the next answer would land in this one
  mustStay = false;
  boxes.forEach(save);
  await saves;
  try {
    const unsaved = boxes.find((box) => byId(`unsaved-${box.id}`));
    if (unsaved) go(unsaved);
    else if (!mustStay) return location.assign(await whereTo());
  } catch (error) {
    byId("state").classList.add("failed");
    byId("state").textContent = error.message;
  }
  lock(false);
}

function lock(isLeaving) {
  leaving = isLeaving;
  for (const box of boxes) box.readOnly = isLeaving;
}

function step(which, from = here()) {
  leave(async () => (await ask(`${location.pathname}/${which}?${from}`)).address);
}

function reload() {
  leaving = true; // the drafts will be offered
  location.reload();
}

function go(box) {
  const isNear = sectionOf(box).classList.contains("current");
  box.focus({ preventScroll: !isNear });
  if (box.tagName === "INPUT") box.select();
  else box.setSelectionRange(box.value.length, box.value.length);
  if (!isNear) bringIntoView(box);
}

function makeCurrent(box) {
  current = box;
  const was = box.getBoundingClientRect().top;
  for (const section of all("section")) section.classList.toggle("current", section === sectionOf(box));
  scrollBy(0, box.getBoundingClientRect().top - was); // sections change height, and it must not jump
  history.replaceState(null, "", `?${here()}`);
}

// A short answer leaves room for the output above it, which it is likely to be about.
function bringIntoView(box) {
  makeCurrent(box);
  const section = sectionOf(box);
  const part = (one) => one?.dataset.at.split("_")[0];
  const above = section.previousElementSibling;
  const top = document.querySelector("nav").offsetHeight + 10;
  const spare = innerHeight - top - section.querySelector(".answer").offsetHeight - 40;
  const room = part(above) === part(section) ? Math.min(spare, innerHeight * 0.4, above.offsetHeight) : 0;
  scrollBy(0, section.getBoundingClientRect().top - top - Math.max(room, 0));
}

// Reusing a comment. The list is narrowed by the line that is being typed, which the choice replaces.

const remarksOf = (box) => all(".remarks li", sectionOf(box));
const chosen = () => document.querySelector(".remarks [aria-selected=true]");
const commentOf = (node) => sectionOf(node).querySelector("textarea");
const lastLine = (comment) => comment.value.slice(comment.value.lastIndexOf("\n") + 1);
let searching = false; // whether the comment's last line has just been typed

function narrow(box) {
  const words = searching ? lastLine(box).toLowerCase().split(/\s+/) : [];
  for (const remark of remarksOf(box)) {
    const text = remark.firstChild.textContent.toLowerCase();
    remark.hidden = !words.every((word) => text.includes(word));
  }
  choose(box, undefined);
}

function choose(box, remark) {
  chosen()?.removeAttribute("aria-selected");
  remark?.setAttribute("aria-selected", "true");
  remark?.scrollIntoView({ block: "nearest" });
  box.setAttribute("aria-activedescendant", remark?.id ?? "");
}

function moveChoice(box, by) {
  const offered = remarksOf(box).filter((remark) => !remark.hidden);
  const isAtEnd = box.tagName === "INPUT" || box.selectionStart === box.value.length;
  if (!offered.length || !(chosen() || (by > 0 && isAtEnd))) return false;
  choose(box, offered[Math.min(offered.indexOf(chosen()) + by, offered.length - 1)]);
  return true;
}

function reuse(remark) {
  const comment = commentOf(remark);
  const typed = searching && comment === current ? lastLine(comment).length : 0;
  const before = comment.value.slice(0, comment.value.length - typed).trimEnd();
  const text = remark.firstChild.textContent;
  enter(comment, before.split("\n").includes(text) ? before : `${before}\n${text}`.trim());
  searching = false;
  narrow(comment);
}

// Keys and clicks. Each key returns false if it leaves the event to the browser.

const COMMA = 188, FULL_STOP = 190, F = 70; // as keys, whatever Shift makes of them

function toggleFlag() {
  enter(byId("flag"), byId("flag").value ? "" : "flagged");
}

function onKey(event) {
  const box = boxes.includes(event.target) ? event.target : undefined;
  if (event.altKey || event.isComposing) return false;
  if (event.ctrlKey && [COMMA, FULL_STOP].includes(event.keyCode)) {
    return step((event.keyCode === COMMA ? "previous" : "next") + (event.shiftKey ? "-failed" : ""));
  }
  if (event.ctrlKey && event.shiftKey && event.keyCode === F) return toggleFlag();
  if (!box) return event.key === "Enter" && event.target === document.body && go(current);
  switch (event.key) {
    case "Tab": {
      const next = boxes[boxes.indexOf(box) + (event.shiftKey ? -1 : 1)];
      return next ? go(next) : byId("next").focus();
    }
    case "Enter":
      if (chosen()) return reuse(chosen());
      if (clashing.includes(box)) return event.repeat || step("next-clash", `at=${box.id}`);
      if (event.ctrlKey || event.metaKey || box.matches(".points")) return event.repeat || step("next-waiting");
      return box.tagName === "INPUT" && save(box);
    case "ArrowDown":
      return moveChoice(box, 1);
    case "ArrowUp":
      return moveChoice(box, -1);
    case "Escape":
      return chosen() ? choose(box, undefined) : box.blur();
    default:
      return false;
  }
}

function onClick(event) {
  const target = event.target.closest("button, nav a, .remarks li");
  if (!target || leaving) return;
  const { step: which, focus, enter: text } = target.dataset;
  const box = byId(target.closest("[data-of]")?.dataset.of);
  if (which) step(which);
  if (focus) go(byId(focus));
  if (text !== undefined) {
    enter(box, text);
    box.focus();
  }
  if (target.matches("li")) reuse(target);
  if (target.matches("a")) {
    event.preventDefault();
    leave(() => target.href);
  }
}

addEventListener("keydown", (event) => onKey(event) === false || event.preventDefault());
addEventListener("click", onClick);
// A click on these leaves the focus in its box, so that nothing half typed is saved on the way.
addEventListener("mousedown", (event) => event.target.closest(".remarks li, aside button") && event.preventDefault());
addEventListener("beforeunload", (event) => !leaving && (edited.size || sending) && event.preventDefault());
addEventListener("pageshow", (event) => event.persisted && reload());

for (const box of boxes) {
  box.addEventListener("focus", () => makeCurrent(box));
  box.addEventListener("input", () => {
    noteEdit(box);
    searching = box.tagName === "TEXTAREA" && box.selectionStart === box.value.length;
    narrow(box);
  });
  box.addEventListener("blur", () => {
    searching = false;
    narrow(box);
    save(box);
  });
  offerDraft(box);
}

history.scrollRestoration = "manual";
if (!boxes.includes(current)) current = byId(`comment_${new URLSearchParams(location.search).get("at")}`) ?? boxes[0];
go(current);
addEventListener("load", () => bringIntoView(current)); // the pictures now have their heights
