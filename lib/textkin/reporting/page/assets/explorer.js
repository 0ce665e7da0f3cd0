"use strict";

/* Joins the panel, the map and the trail to what the reader does. */
const [explorer, panel, view, search, back] = ["explorer", "panel", "view", "search", "back"].map((id) => document.getElementById(id));
const LINKS = { item: Number, group: Number, theme: Number, selection: String, search: String };
const trail = new Trail(remember, resume);
const map = data.chart && new DocumentMap(data.chart, (row) => go("item", row, explorer));

function show() {
  const { kind, subject } = trail.step;
  const { elements, rows = null, chosen = null, status = "" } = views[kind](subject, trail.step);
  view.replaceChildren(...elements);
  view.scrollTop = 0;
  panel.dataset.kind = kind;
  back.hidden = kind === "home";
  document.getElementById("status").textContent = status;
  const query = trail.steps.slice(0, trail.depth + 1).findLast((step) => step?.kind === "search" || step?.kind === "home")?.subject ?? "";
  if (search.value.trim() !== query.trim()) search.value = query;
  map?.mark(rows, chosen);
}

function remember(step) {
  const focused = document.activeElement;
  const place = [...view.querySelectorAll("button")].indexOf(focused);
  Object.assign(step, { scrollTop: view.scrollTop, scrollY, focused: place >= 0 ? place : focused });
}

function resume({ scrollTop = 0, scrollY: top = scrollY, focused }) {
  show();
  view.scrollTop = scrollTop;
  scrollTo({ top });
  const element = typeof focused === "number" ? view.querySelectorAll("button")[focused] : focused;
  // To focus the search would bring up a phone's keyboard.
  const isUsable = element?.isConnected && element !== document.body && !element.hidden && !(element === search && isNarrow());
  if (isUsable) element.focus({ preventScroll: true });
  else focusView();
}

function focusView() {
  const heading = view.querySelector("h3, h4") ?? view;
  heading.tabIndex = -1;
  heading.focus({ preventScroll: true });
}

/* On a phone the panel is below the map, and what is to be read goes to the top of the screen. */
function reveal(element) {
  if (isNarrow()) element.scrollIntoView();
  else explorer.scrollIntoView({ block: "nearest" });
}

function go(kind, subject = null, revealed = panel) {
  if (trail.step.kind !== kind || trail.step.subject !== subject) trail.push({ kind, subject });
  show();
  reveal(revealed);
  focusView();
}

/* However many keys it takes, a search is one step. */
function searchFor(query) {
  const isSearching = trail.step.kind === "search";
  if (!query.trim()) {
    if (!isSearching) return;
    trail.push({ kind: "home", subject: null });
  } else if (isSearching) Object.assign(trail.step, { subject: query, shown: {} });
  else trail.push({ kind: "search", subject: query });
  show();
  if (isNarrow()) reveal(panel);
}

back.onclick = () => trail.back();
search.oninput = (event) => event.isComposing || searchFor(search.value); // half-typed pinyin is no query
search.addEventListener("compositionend", () => searchFor(search.value));
search.onchange = () => trail.record(); // Safari refuses a record for every key
search.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && focusView());
document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.isComposing || trail.step.kind === "home") return;
  event.preventDefault();
  go("home");
});
// In a notebook's frame, following "#section" would load the notebook's own address.
for (const link of document.querySelectorAll("nav a")) {
  link.onclick = (event) => {
    event.preventDefault();
    const section = document.querySelector(link.getAttribute("href"));
    trail.push({ ...trail.step, shown: { ...trail.step.shown } });
    section.scrollIntoView();
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
  };
}
document.addEventListener("click", (event) => {
  for (const [kind, parse] of Object.entries(LINKS)) {
    const link = event.target.closest(`[data-${kind}]`);
    if (link) return go(kind, parse(link.dataset[kind]), link.closest("#map") ? explorer : panel);
  }
});

show();
const indexed = data.index && WordIndex.unpack(data.index).then((index) => {
  wordIndex = index;
  if (trail.step.kind === "search") show();
});
Promise.all([map?.ready, indexed]).then(() => document.body.classList.add("ready"));
