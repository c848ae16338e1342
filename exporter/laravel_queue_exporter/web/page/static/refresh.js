// Keeps the page current. It is patched in place, so scroll, focus, selection and open details stay.
"use strict";

const VISIBLE_MS = 1000, HIDDEN_MS = 15000, TYPING_MS = 150, TIMEOUT_MS = 5000;
const live = document.getElementById("live");
const stale = document.getElementById("stale");
let timer, latestRequest = 0, title = document.title;

const keyOf = (element) => `${element?.nodeName} ${element?.id || element?.dataset.key || ""}`;

// Text goes with the element before it, so that a section that comes or goes moves no other.
const keyed = (parent) => [...parent.childNodes].map((node) => [
  node.nodeType === Node.TEXT_NODE ? `after ${keyOf(node.previousElementSibling)}` : keyOf(node),
  node,
]);

function patch(node, fresh) {
  if (node.isEqualNode(fresh) || node.id === "filter") return; // Keep what the reader typed.
  if (node.nodeType === Node.TEXT_NODE) {
    node.data = fresh.data;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue; // Keep what the reader opened.
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  patchChildren(node, fresh);
}

function patchChildren(parent, fresh) {
  const spare = new Map();
  for (const [key, child] of keyed(parent)) spare.set(key, [...(spare.get(key) ?? []), child]);
  const children = keyed(fresh).map(([key, child]) => {
    const existing = spare.get(key)?.shift();
    if (existing) patch(existing, child);
    return existing ?? child;
  });
  for (const gone of [...spare.values()].flat()) gone.remove();

  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

function show(page) {
  const focused = document.activeElement;
  patch(live, page.getElementById("live"));
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  document.title = title = page.title;
  stale.textContent = "";
}

function markAsOld(reason) {
  const age = live.dataset.at ? ` The figures below are old: they are from ${live.dataset.at}.` : "";
  const text = `${reason}${age} Trying again.`;
  if (stale.textContent !== text) stale.textContent = text; // A screen reader says it once.
  document.title = `Out of date · ${title}`;
}

// The new page, or why there is none.
async function load() {
  try {
    // Not location.href: fetch refuses a URL that holds a login.
    const url = location.origin + location.pathname + location.search;
    const response = await fetch(url, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!page.getElementById("live")) return `The exporter did not send its page (HTTP ${response.status}).`;
    return response.ok ? page : "The exporter has nothing current: it is starting, or its polling has stopped.";
  } catch {
    return "The exporter is not answering.";
  }
}

async function refresh() {
  const request = ++latestRequest;
  const answer = await load();
  if (request !== latestRequest) return;
  refreshIn(document.hidden ? HIDDEN_MS : VISIBLE_MS);
  if (typeof answer === "string") markAsOld(answer);
  else show(answer);
}

function refreshIn(delay) {
  clearTimeout(timer);
  timer = setTimeout(refresh, delay);
}

function applyFilter(event) {
  event.preventDefault();
  const query = new URLSearchParams(location.search), text = document.getElementById("q").value;
  if (text) query.set("q", text);
  else query.delete("q");
  history.replaceState(null, "", `?${query}`);
  refreshIn(TYPING_MS);
}

document.addEventListener("input", applyFilter);
document.addEventListener("submit", applyFilter);
document.addEventListener("visibilitychange", () => refreshIn(0));
refreshIn(VISIBLE_MS);
