"use strict";

/* The panel: groups, their members, search results and one item at a time. Users' text only ever becomes text nodes. */
const data = JSON.parse(document.getElementById("data").textContent);
const [view, search, back] = ["view", "search", "back"].map((id) => document.getElementById(id));
const ROWS_PER_STEP = 50;
const UNGROUPED = -1;
const everyRow = data.ids.map((_, row) => row);
const listedGroups = data.groups.flatMap((group, place) => (group ? [place] : []));
const ungrouped = everyRow.filter((row) => mainGroup(row) === UNGROUPED);
const trail = [];
let map = null;
let searchable = null;

function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

function counted(count, [one, many] = data.nouns) {
  return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

function mainGroup(row) {
  return data.memberships[row][0]?.[0] ?? UNGROUPED;
}

function groupOf(place) {
  return data.groups[place] || { name: `In no ${data.groupNoun}`, colour: data.groups.length ? "#aab2bd" : "#3b7dd8", number: null };
}

function dot(place) {
  return data.groups.length > 0 && make("i", { style: `background: ${groupOf(place).colour}` });
}

/* Case, accents and character width make no difference to a search. */
function fold(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("’", "'").replaceAll("œ", "oe");
}

/* The text with these words marked, starting shortly before the first. */
function highlighted(text, words) {
  if (!words.length) return [text];
  const characters = [...text];
  const folded = characters.map(fold);
  const [whole, owners] = [folded.join(""), folded.flatMap((part, place) => Array(part.length).fill(place))];
  const marks = characters.map(() => false);
  for (const word of words) {
    for (let at = whole.indexOf(word); at >= 0; at = whole.indexOf(word, at + word.length)) {
      marks.fill(true, owners[at], owners[at + word.length - 1] + 1);
    }
  }
  let start = marks.indexOf(true) > 40 ? marks.indexOf(true) - 20 : 0;
  const pieces = start ? ["…"] : [];
  for (let end = start + 1; end <= characters.length; end++) {
    if (marks[end] === marks[start]) continue;
    const piece = characters.slice(start, end).join("");
    pieces.push(marks[start] ? make("mark", {}, piece) : piece);
    start = end;
  }
  return pieces;
}

function itemRow(row, { score = null, words = [], place = mainGroup(row) } = {}) {
  const note = data.memberships[row].find(([group]) => group === place)?.[2];
  const text = data.texts[row];
  const name = make(text ? "small" : "span", {}, dot(place), highlighted(data.ids[row], words));
  return make(
    "button", { class: "row", "data-item": row },
    make("div", {}, name, score !== null && make("small", {}, score.toFixed(2))),
    text && make("p", { dir: "auto" }, highlighted(text, words)),
    note && make("p", { class: "quiet" }, highlighted(note, words)),
  );
}

function groupRow(place) {
  const { name, colour, size = ungrouped.length } = groupOf(place);
  const width = Math.min(100, (100 * size) / data.largest);
  const isCounted = place !== UNGROUPED || data.total === data.ids.length;
  return make(
    "button", { class: "row", "data-group": place },
    make("div", {}, make("span", {}, dot(place), name), isCounted && make("small", {}, size.toLocaleString("en"))),
    isCounted && make("span", { class: "bar" }, make("span", { style: `width: ${width}%; background: ${colour}` })),
  );
}

/* A heading and a list that grows on demand. */
function listing(heading, entries, toRow, step = ROWS_PER_STEP) {
  const rowsFrom = (start) => {
    const rest = entries.length - start - step;
    const more = rest > 0 && make("button", { class: "more" }, `Show more (${rest.toLocaleString("en")} left)`);
    if (more) more.onclick = () => more.replaceWith(...rowsFrom(start + step));
    return [...entries.slice(start, start + step).map((entry) => toRow(entry)), ...(more ? [more] : [])];
  };
  return [make("h4", {}, heading), ...rowsFrom(0)];
}

const groupNouns = [data.groupNoun, `${data.groupNoun}s`];
const inSample = data.total > data.ids.length ? " in the sample" : "";

/* Each view gives the panel's elements, and the rows to mark on the map. */
const views = {
  home() {
    if (!data.groups.length) return { elements: listing(counted(everyRow.length) + inSample, everyRow, itemRow) };
    const places = ungrouped.length ? [UNGROUPED] : [];
    places.splice(listedGroups.length > ROWS_PER_STEP ? 1 : 0, 0, ...listedGroups);
    return { elements: listing(counted(data.groups.length, groupNouns), places, groupRow) };
  },

  group(place) {
    const { name, number, size, keywords = [], examples = [] } = groupOf(place);
    const scoreOf = (row) => data.memberships[row].find(([group]) => group === place)?.[1];
    const rows = place === UNGROUPED ? ungrouped : everyRow.filter((row) => scoreOf(row) !== undefined);
    const rank = (row) => (examples.includes(data.ids[row]) ? 1000 - examples.indexOf(data.ids[row]) : scoreOf(row) ?? 0);
    const lead = make(
      "div", { class: "lead" },
      make("h3", { class: "group" }, dot(place), name),
      size && make("small", {}, `${number === null ? "" : `Number ${number} · `}${counted(size)}`),
      keywords.length > 0 && make("ul", { class: "words" }, keywords.map((word) => make("li", {}, word))),
    );
    const ranked = rows.map((row) => [rank(row), row]).sort((a, b) => b[0] - a[0]).map(([, row]) => row);
    const heading = counted(rows.length) + inSample + (examples.length ? ", the most typical first" : "");
    return { elements: [lead, ...listing(heading, ranked, (row) => itemRow(row, { place, score: scoreOf(row) }))], rows };
  },

  item(row) {
    const memberships = data.memberships[row].map(([place, score, note]) =>
      make(
        "div", {},
        make("button", { class: "group", "data-group": place }, dot(place), groupOf(place).name),
        note && make("p", { class: "quiet" }, note),
        score !== null && make("small", {}, ` score ${score.toFixed(2)}`),
      ),
    );
    const text = data.texts[row] && make("p", { dir: "auto" }, data.texts[row]);
    const lead = make("div", { class: "lead" }, make("h3", {}, data.ids[row]), text, memberships);
    if (!data.chart) return { elements: [lead] };
    const cells = data.chart.neighbors[row];
    const rows = cells.filter((_, at) => at % 2 === 0);
    const heading = rows.length ? `Nearest${inSample}, by ${data.chart.measure}` : `It has no neighbour${inSample}.`;
    const toRow = (other) => itemRow(other, { score: cells[2 * rows.indexOf(other) + 1] });
    return { elements: [lead, ...listing(heading, rows, toRow)], rows, chosen: row };
  },

  search(query) {
    searchable ??= everyRow.map((row) => fold([data.ids[row], data.texts[row], ...data.memberships[row].map((each) => each[2])].join("\n")));
    const words = fold(query).split(/\s+/).filter(Boolean);
    const matches = (text) => words.every((word) => text.includes(word));
    const places = listedGroups.filter((place) => matches(fold([groupOf(place).name, ...(groupOf(place).keywords ?? [])].join("\n"))));
    const rows = everyRow.filter((row) => matches(searchable[row]));
    rows.sort((a, b) => (data.ids[b] === query.trim()) - (data.ids[a] === query.trim()));
    const elements = [
      ...(places.length ? listing(counted(places.length, groupNouns), places, groupRow, 5) : []),
      ...listing(counted(rows.length) + inSample, rows, (row) => itemRow(row, { words })),
    ];
    return { elements, rows: rows.length ? rows : everyRow.filter((row) => places.includes(mainGroup(row))) };
  },
};

function show(scrollTop = 0) {
  const { kind, subject } = trail.at(-1) ?? { kind: "home" };
  const { elements, rows = null, chosen = null } = views[kind](subject);
  view.replaceChildren(...elements);
  view.scrollTop = scrollTop;
  back.hidden = !trail.length;
  if (kind === "search" || kind === "home") search.value = subject ?? "";
  map?.mark(rows, chosen);
}

function go(kind, subject) {
  trail.push({ kind, subject, leftAt: view.scrollTop });
  show();
}

function goHome() {
  trail.length = 0;
  show();
}

back.onclick = () => show(trail.pop().leftAt);
search.oninput = (event) => {
  if (event.isComposing) return; // half-typed pinyin is no query
  trail.length = 0;
  if (search.value.trim()) go("search", search.value);
  else if (!search.value) show();
};
search.addEventListener("compositionend", search.oninput);
document.addEventListener("keydown", (event) => event.key === "Escape" && goHome());
// In a notebook's frame, following "#section" would load the notebook's own address.
for (const link of document.querySelectorAll("nav a")) {
  link.onclick = (event) => {
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  };
}
document.addEventListener("click", (event) => {
  const { item, group } = event.target.closest("[data-item], [data-group]")?.dataset ?? {};
  if (item === undefined && group === undefined) return;
  if (!view.contains(event.target)) document.getElementById("explorer").scrollIntoView();
  go(item === undefined ? "group" : "item", Number(item ?? group));
});

show();
if (data.chart) {
  const colours = everyRow.map((row) => groupOf(mainGroup(row)).colour);
  const groupColour = (place) => (place === UNGROUPED ? "" : groupOf(place).colour);
  const describe = (row) => make("div", {}, make("small", {}, data.ids[row]), make("p", {}, data.texts[row].replace(/^(.{110}).+/su, "$1…")));
  map = new DocumentMap(data.chart, colours, groupColour, describe, (row) => (row < 0 ? goHome() : go("item", row)));
}
Promise.resolve(map?.ready).then(() => document.body.classList.add("ready"));
