"use strict";

/* A topic's or a theme's own charts, in the panel: its share over time, and of each value of a column. */
function figures(places, colour) {
  const sharesIn = ({ values, totals, sizes }) =>
    values.map((value, at) => {
      const size = places.reduce((sum, place) => sum + sizes[place][at], 0);
      return { value, size, total: totals[at], share: size / totals[at] || 0 };
    });
  const isCharted = (distribution) => distribution && places.every((place) => distribution.sizes[place]);
  return [
    ...[data.trends].filter(isCharted).map((trends) => trendFigure(trends.name, sharesIn(trends), colour)),
    ...data.breakdowns.filter(isCharted).map((breakdown) => breakdownFigure(breakdown.name, sharesIn(breakdown), colour)),
  ];
}

function shareRows(cells, colour) {
  const highest = Math.max(...cells.map((cell) => cell.share)) || 1;
  return cells.map(({ value, size, total, share }) =>
    make("div", { class: "share" }, make("span", {}, value, " ", make("small", {}, `(${figure(size)} of ${figure(total)})`)), make("b", {}, percent(share)), bar(share / highest, colour)),
  );
}

function trendFigure(unit, cells, colour) {
  const peak = cells.reduce((best, cell) => (cell.share > best.share ? cell : best));
  const columns = cells.map(({ value, share, total }) =>
    make("span", { title: `${value}: ${total ? percent(share) : "no documents"}` }, make("span", { style: `height: ${(100 * share) / peak.share || 0}%; background: ${colour}` })),
  );
  const summary = `Share of each ${unit}: at most ${percent(peak.share)}, in ${peak.value}`;
  return make(
    "figure", {},
    make("small", {}, summary),
    make("div", { class: "periods", role: "img", "aria-label": summary }, columns),
    make("figcaption", {}, make("span", {}, cells[0].value), make("span", {}, cells.at(-1).value)),
    make("details", {}, make("summary", {}, "The figures"), shareRows(cells.filter((cell) => cell.total), colour)),
  );
}

function breakdownFigure(column, cells, colour) {
  const rows = shareRows(cells, colour);
  const rest = rows.splice(rows.length > 8 ? 6 : 8);
  return make("figure", {}, make("small", {}, `Share of each value of ${column}`), rows, rest.length > 0 && make("details", {}, make("summary", {}, `${rest.length} more`), rest));
}
