"use strict";

/* What the panel can show. A view gives its elements, and the rows to mark on the map. */
const isNarrow = () => matchMedia("(max-width: 760px)").matches;
let wordIndex = data.index ? null : new WordIndex();

function itemRow(row, { score = null, marks = null, idMarks = null, place = mainGroup(row) } = {}) {
  const note = data.memberships[row].find(([group]) => group === place)?.[2];
  const text = data.texts[row];
  const name = make(text ? "small" : "span", {}, dot(groupOf(place)), highlighted(data.ids[row], idMarks));
  return make(
    "button", { class: "row", "data-item": row },
    make("div", {}, name, score !== null && make("small", {}, score.toFixed(2))),
    text && make("p", { dir: "auto" }, highlighted(text, marks)),
    marks && text.endsWith("…") && fold(text).search(marks) < 0 && make("small", { class: "further" }, "Found further on in the text"),
    note && make("p", { class: "quiet" }, highlighted(note, idMarks)),
  );
}

function sizeRow(link, subject, size, largest) {
  const share = size !== null && data.nouns[0] === "document" ? ` · ${percent(size / data.total)}` : "";
  return make(
    "button", { class: "row", ...link },
    make("div", {}, make("span", {}, dot(subject), subject.name), size !== null && make("small", {}, figure(size) + share)),
    size !== null && bar(size / largest, subject.colour),
  );
}

function groupRow(place) {
  return sizeRow({ "data-group": place }, groupOf(place), groupOf(place).size ?? (isSample ? null : ungrouped.length), data.largest);
}

function themeRow(theme) {
  return sizeRow({ "data-theme": theme }, data.themes[theme], data.themes[theme].size, data.themes[0].size);
}

/* A heading and a list that grows on demand. The step remembers how far each of its lists has grown. */
function listing(step, heading, entries, toRow, { first = isNarrow() ? 20 : 50, notes = [] } = {}) {
  const rowsBetween = (start, end) => {
    const more = entries.length > end && make("button", { class: "more" }, `Show more (${figure(entries.length - end)} left)`);
    if (more) {
      more.onclick = () => {
        const rows = rowsBetween(end, (step.shown[heading] = end + 50));
        more.replaceWith(...rows);
        rows[0].focus({ preventScroll: true });
      };
    }
    return [...entries.slice(start, end).map((entry) => toRow(entry)), ...(more ? [more] : [])];
  };
  const caveat = notes.length ? [make("p", { class: "caveat" }, notes.join(" "))] : [];
  return [make("h4", {}, heading), ...caveat, ...rowsBetween(0, step.shown[heading] ?? first)];
}

function lead(heading, ...children) {
  return make("div", { class: "lead" }, make("h3", { class: "group" }, heading), ...children);
}

function sized(size) {
  return counted(size) + (data.nouns[0] === "document" ? ` · ${percent(size / data.total)}` : "");
}

const views = {
  home(_, step) {
    if (!data.groups.length) return { elements: listing(step, counted(everyRow.length) + inSample, everyRow, itemRow) };
    const themes = data.themes.length ? listing(step, counted(data.themes.length, ["theme", "themes"]), [...data.themes.keys()], themeRow) : [];
    const places = [...listedGroups];
    if (ungrouped.length) places.splice(places.filter((place) => groupOf(place).size >= (ungrouped.length * data.total) / everyRow.length).length, 0, UNGROUPED);
    const first = themes.length && isNarrow() ? 5 : undefined;
    return { elements: [...themes, ...listing(step, counted(data.groups.length, groupNouns), places, groupRow, { first })] };
  },

  theme(theme, step) {
    const { name, size, places, colour } = data.themes[theme];
    const head = lead([dot({ colour }), name], make("small", {}, `Theme · ${sized(size)}`), figures(places, colour));
    const members = new Set(places);
    return {
      elements: [head, ...listing(step, counted(places.length, groupNouns), places.filter((place) => data.groups[place]), groupRow)],
      rows: everyRow.filter((row) => members.has(mainGroup(row))),
    };
  },

  group(place, step) {
    const { name, number, size, colour, keywords = [], examples = [] } = groupOf(place);
    const scoreOf = (row) => data.memberships[row].find(([group]) => group === place)?.[1];
    const rows = place === UNGROUPED ? ungrouped : everyRow.filter((row) => scoreOf(row) !== undefined);
    const theme = data.themes.findIndex(({ places }) => places.includes(place));
    const head = lead(
      [dot({ colour }), name],
      size && make("small", {}, `${number === null ? "" : `Number ${number} · `}${sized(size)}`),
      theme >= 0 && make("small", {}, "In the theme ", make("button", { class: "link", "data-theme": theme }, data.themes[theme].name)),
      keywords.length > 0 && make("ul", { class: "words" }, keywords.map((word) => make("li", {}, word))),
      figures([place], colour),
    );
    const typicality = (row) => examples.length - (examples.indexOf(data.ids[row]) + 1 || examples.length + 1);
    const ranked = rows.toSorted((a, b) => (scoreOf(b) ?? 0) - (scoreOf(a) ?? 0) || typicality(b) - typicality(a));
    const heading = counted(rows.length) + inSample + (rows.length > 1 && scoreOf(ranked[0]) ? ", the highest score first" : "");
    return { elements: [head, ...listing(step, heading, ranked, (row) => itemRow(row, { place, score: scoreOf(row) }))], rows };
  },

  selection(key, step) {
    const { title, size, rows } = data.selections[key];
    const toRow = (row) => itemRow(row, { score: data.memberships[row][0]?.[1] });
    const heading = `${counted(rows.length)}${rows.length < size ? `${inSample} (${figure(size)} in all)` : ""}, the highest score first`;
    return { elements: [lead(title), ...listing(step, heading, rows, toRow)], rows };
  },

  item(row, step) {
    const memberships = data.memberships[row].map(([place, score, note]) =>
      make(
        "div", {},
        make("button", { class: "group", "data-group": place }, dot(groupOf(place)), groupOf(place).name),
        note && make("p", { class: "quiet" }, note),
        score !== null && make("small", {}, ` score ${score.toFixed(2)}`),
      ),
    );
    const head = lead(data.ids[row], data.texts[row] && make("p", { dir: "auto" }, data.texts[row]), memberships);
    if (!data.chart) return { elements: [head] };
    const cells = data.chart.neighbors[row];
    const rows = cells.filter((_, at) => at % 2 === 0);
    const heading = rows.length ? `Nearest${inSample}, by ${data.chart.measure}` : `It has no neighbour${inSample}.`;
    const toRow = (other) => itemRow(other, { score: cells[2 * rows.indexOf(other) + 1] });
    return { elements: [head, ...listing(step, heading, rows, toRow)], rows, chosen: row };
  },

  search(query, step) {
    if (!wordIndex) return { elements: [make("p", { class: "caveat" }, "Searching…")] };
    const found = new Search(query, wordIndex);
    const places = listedGroups.filter((place) => found.matches(groupOf(place).name, ...(groupOf(place).keywords ?? [])));
    const groups = places.length ? listing(step, counted(places.length, groupNouns), places, groupRow, { first: 3 }) : [];
    const { elements, rows, status } = (data.nouns[0] === "document" ? documentHits : namedHits)(found, step);
    const marked = rows.length ? rows : everyRow.filter((row) => places.includes(mainGroup(row)));
    return { elements: [...groups, ...elements], rows: marked, status };
  },
};

/* Terms and vertices are found by their names and notes. One that was typed in full comes first. */
function namedHits(found, step) {
  const rank = (row) => (data.ids[row] === found.typed ? 0 : found.matches(data.ids[row]) ? data.ids[row].length : Infinity);
  const whole = everyRow.filter((row) => data.ids[row] === found.typed || found.matches(data.ids[row], ...data.memberships[row].map((each) => each[2])));
  const rows = whole.map((row) => [rank(row), row]).sort((a, b) => a[0] - b[0] || 0).map(([, row]) => row);
  const status = counted(rows.length) + inSample;
  const partly = rows.length ? [] : idsWith(found.typed);
  const elements = listing(step, status, rows, (row) => itemRow(row, { idMarks: found.marks }));
  return { elements: [...elements, ...idListing(step, found, partly, "with these letters")], rows, status };
}

/* Ids are listed apart, since "news" is in every id of news.csv and in few of its texts. */
function documentHits(found, step) {
  const hits = found.documents();
  const rows = hits.map((hit) => hit.row);
  const status = counted(rows.length) + inSample;
  const notes = found.caveats(hits);
  const texts = data.texts.some(Boolean) || data.index
    ? listing(step, status, rows, (row) => itemRow(row, { marks: found.marks }), { notes })
    : [make("p", { class: "caveat" }, notes)];
  const completions = rows.length ? [] : found.completions();
  if (completions.length) {
    texts.push(make("p", { class: "caveat" }, "Try ", completions.map((query) => make("button", { class: "tag", "data-search": query }, query))));
  }
  const named = everyRow.filter((row) => data.ids[row] === found.typed);
  const partly = named.length ? [] : idsWith(found.typed).filter((row) => !rows.length || found.matches(data.ids[row]));
  return {
    elements: [...idListing(step, found, named, "with this id"), ...texts, ...idListing(step, found, partly, "with this in the id")],
    rows: rows.length ? [...named, ...rows] : [...named, ...partly],
    status,
  };
}

let foldedIds = null;

function idsWith(typed) {
  const part = fold(typed);
  foldedIds ??= data.ids.map(fold);
  return everyRow.filter((row) => foldedIds[row].includes(part));
}

function idListing(step, found, rows, how) {
  const toRow = (row) => itemRow(row, { idMarks: anyOf([escaped(fold(found.typed))], "g") });
  return rows.length ? listing(step, `${counted(rows.length)} ${how}${inSample}`, rows, toRow, { first: 5 }) : [];
}
