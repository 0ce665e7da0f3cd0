"use strict";

/* The page's data, and the small parts that views are made of. Users' text only ever becomes text nodes. */
const data = JSON.parse(document.getElementById("data").textContent);
const UNGROUPED = -1;
const everyRow = data.ids.map((_, row) => row);
const listedGroups = data.groups.flatMap((group, place) => (group ? [place] : []));
const ungrouped = everyRow.filter((row) => mainGroup(row) === UNGROUPED);
const groupNouns = [data.groupNoun, `${data.groupNoun}s`];
const isSample = data.total > data.ids.length;
const inSample = isSample ? ` in a sample of ${figure(data.ids.length)} of the ${figure(data.total)}` : "";

function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

function figure(count) {
  return count.toLocaleString("en");
}

function counted(count, [one, many] = data.nouns) {
  return `${figure(count)} ${count === 1 ? one : many}`;
}

function percent(share) {
  return share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
}

function mainGroup(row) {
  return data.memberships[row][0]?.[0] ?? UNGROUPED;
}

function groupOf(place) {
  return data.groups[place] || { name: `In no ${data.groupNoun}`, colour: data.groups.length ? "#aab2bd" : "#3b7dd8", number: null };
}

function dot({ colour }) {
  return data.groups.length > 0 && make("i", { style: `background: ${colour}` });
}

function bar(share, colour) {
  return make("span", { class: "bar" }, make("span", { style: `width: ${Math.min(100, 100 * share)}%; background: ${colour}` }));
}
