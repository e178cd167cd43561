// Live updates, keys and the theme. Every page works without this, and the server draws all of them.
"use strict";

const root = document.documentElement;
const TICK = 2000;
/** Every so many ticks, the costlier charts are fetched too. */
const REFRESH_EVERY = 5;
/** After an answer, the page rests for at least this many times as long as the answer took. */
const REST = 10;
const TIMEOUT = 15000;

/** @param {string} selector @param {ParentNode} [within] */
const all = (selector, within = document) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);

// This runs before the page is drawn, so that it never shows in the wrong theme.
root.dataset.scripted = "";
if (localStorage.theme) root.dataset.theme = localStorage.theme;

/**
 * Makes `node` like `model`, and keeps the nodes that it can, and with them the focus.
 * @param {Node} node
 * @param {Node} model
 */
function patch(node, model) {
  if (node.isEqualNode(model)) return;
  if (!(node instanceof Element && model instanceof Element)) {
    node.nodeValue = model.nodeValue;
    return;
  }
  for (const { name } of [...node.attributes]) if (!model.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of model.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  /** @param {Node} child */
  const idOf = (child) => (child instanceof HTMLElement ? child.dataset.id : undefined);
  const old = [...node.childNodes];
  const byId = new Map(old.map((child) => [idOf(child), child]));
  const children = [...model.childNodes].map((wanted, index) => {
    const own = idOf(wanted) === undefined ? old[index] : byId.get(idOf(wanted));
    if (own?.nodeName !== wanted.nodeName || idOf(own) !== idOf(wanted)) return wanted;
    patch(own, wanted);
    return own;
  });
  for (const child of old) if (!children.includes(child)) child.remove();
  children.forEach(
    (child, index) => node.childNodes[index] === child || node.insertBefore(child, node.childNodes[index] ?? null),
  );
}

/**
 * The ranks that the page had when it was opened.
 * @type {Map<string | undefined, number>}
 */
const firstRanks = new Map();

/**
 * Draws arrows as the server does for `since`.
 * @param {Document} page
 */
function markMoves(page) {
  for (const row of all("[data-moves] tbody tr", page)) {
    const [before, now] = [firstRanks.get(row.dataset.id), Number(row.dataset.rank)];
    if (before === now) continue;
    /** @param {string} className @param {string} textContent */
    const span = (className, textContent) => Object.assign(page.createElement("span"), { className, textContent });
    const mark = before
      ? span(before > now ? "up" : "down", Math.abs(before - now).toLocaleString("en"))
      : span("new", "new");
    if (before) mark.prepend(span("unseen", before > now ? "Up " : "Down "));
    row.querySelector(".move")?.append(mark);
  }
}

/**
 * Takes some parts from a newer copy of the page. Rows glide to their new places.
 * @param {Document} page
 * @param {string} parts
 */
function adopt(page, parts) {
  const focused = document.activeElement;
  const tops = new Map(all("tr[data-id]").map((row) => [row, row.offsetTop]));
  markMoves(page);
  for (const part of all(parts)) {
    const model = page.getElementById(part.id);
    if (model) patch(part, model);
  }
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const row of all("tr[data-id]")) {
    const before = tops.get(row);
    const from = before === undefined ? { opacity: 0 } : { transform: `translateY(${before - row.offsetTop}px)` };
    if (before !== row.offsetTop) row.animate([{ ...from, offset: 0 }], { duration: 450, easing: "ease-in-out" });
  }
}

/**
 * This page as it is now, or null if there is no answer or the address has changed.
 * @param {"tick" | "refresh"} purpose
 */
async function fetchPage(purpose) {
  const address = location.href;
  try {
    const response = await fetch(address, {
      headers: { "Rankboard-Live": purpose },
      signal: AbortSignal.timeout(TIMEOUT),
    });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (response.status === 401) location.reload();
    return address === location.href ? { page, ok: response.ok } : null;
  } catch {
    return null;
  }
}

/** @param {"live" | "paused" | "stale"} state */
function setState(state) {
  root.dataset.state = state;
  for (const pulse of all("#pulse"))
    pulse.textContent = { live: "Live", paused: "Paused", stale: "Not updating" }[state];
}

const isHeld = () => root.dataset.state === "paused" || document.hidden || getSelection()?.isCollapsed === false;

async function follow() {
  for (let ticks = 1, took = 0; document.querySelector("[data-live], [data-retry]"); ticks++) {
    await new Promise((resolve) => setTimeout(resolve, Math.max(TICK, REST * took)));
    if (isHeld()) continue;
    const started = performance.now();
    const answer = await fetchPage(ticks % REFRESH_EVERY === 0 ? "refresh" : "tick");
    took = answer?.ok ? performance.now() - started : 0;
    if (document.querySelector("[data-retry]")) {
      if (answer && answer.page.title !== document.title) location.reload();
    } else if (!isHeld()) {
      setState(answer?.ok ? "live" : "stale");
      if (answer?.ok) adopt(answer.page, "[data-live]");
    }
  }
}

/** @type {Record<string, () => void>} */
const actions = {
  back: () => history.back(),
  keys: () => document.querySelector("dialog")?.showModal(),
  pause: () => setState(root.dataset.state === "paused" ? "live" : "paused"),
  theme() {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    // Going back to the system's theme follows the system again.
    if (root.dataset.theme === system) localStorage.removeItem("theme");
    else localStorage.theme = root.dataset.theme;
  },
};

document.addEventListener("click", ({ target }) => {
  const action = target instanceof Element && target.closest("[data-action]")?.getAttribute("data-action");
  if (action) actions[action]();
});

/** @param {number} step */
function focusRow(step) {
  const rows = all("[data-row][href]");
  const at = rows.findIndex((row) => row === document.activeElement);
  rows[Math.max(0, Math.min(rows.length - 1, at + step))]?.focus();
}

let afterG = false;
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  // Some layouts type brackets with AltGr, which reads as Ctrl and Alt, or with Option.
  const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey) || (event.altKey && !"[]".includes(key));
  if (isShortcut || document.querySelector("dialog[open]")) return;
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
    if (key === "Escape") target.blur();
    if (key === "ArrowDown" && target.type === "search") {
      event.preventDefault();
      focusRow(1);
    }
    return;
  }
  const bound = all("[data-key]").find((element) => element.dataset.key === (afterG ? `g ${key}` : key));
  const step = { j: 1, k: -1 }[key];
  afterG = key === "g";
  if (bound instanceof HTMLInputElement) {
    bound.focus();
    bound.select();
  } else if (bound) bound.click();
  else if (step) focusRow(step);
  else return;
  event.preventDefault();
});

// A menu takes effect at once, and has the focus again on the page that follows.
document.addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLSelectElement && target.form?.matches(".choices"))) return;
  for (const input of target.form.querySelectorAll("input")) if (input.name === target.dataset.clears) input.value = "";
  delete target.dataset.optional;
  sessionStorage.menu = all("select", target.form).indexOf(target);
  target.form.requestSubmit();
});

// A menu that still shows what the server chose for it is left out, so that the server chooses again.
document.addEventListener("submit", () => {
  for (const menu of all("select[data-optional]")) {
    menu.toggleAttribute("disabled", true);
    setTimeout(() => menu.toggleAttribute("disabled", false));
  }
});

let typed = 0;
document.addEventListener("input", async ({ target }) => {
  if (!(target instanceof HTMLInputElement && "filter" in target.dataset)) return;
  const mine = ++typed;
  await new Promise((resolve) => setTimeout(resolve, 120));
  if (mine !== typed) return;
  history.replaceState(null, "", location.pathname + (target.value && `?${new URLSearchParams({ q: target.value })}`));
  const answer = await fetchPage("tick");
  if (answer?.ok) adopt(answer.page, "[data-part]");
  else if (mine === typed) location.reload();
});

document.addEventListener("DOMContentLoaded", () => {
  // The notice of a change is for whoever made it, and not for the address that they share.
  if (/[?&]done=/.test(location.search)) history.replaceState(null, "", location.href.replace(/&done=\w*/, ""));
  if (!document.querySelector("[autofocus]")) all(".choices select")[sessionStorage.menu]?.focus();
  sessionStorage.removeItem("menu");
  for (const row of all("[data-moves] tbody tr")) firstRanks.set(row.dataset.id, Number(row.dataset.rank));
  follow();
});
