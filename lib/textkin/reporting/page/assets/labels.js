"use strict";

/* The names on the map. They are page elements, since Bokeh would read "$$" as TeX. */
class MapLabels {
  static MOST = 40;
  static LINE = 16;
  static LONGEST = 32;
  static NEAR = 10; // pixels around a label, in which its own dots must be the most
  static CELL = 32;

  constructor(map) {
    Object.assign(this, { map, layer: document.getElementById("labels"), buttons: new Map() });
    this.ruler = document.createElement("canvas").getContext("2d");
    this.ruler.font = `600 13px ${getComputedStyle(this.layer).fontFamily}`;
  }

  /* As many as fit without touching, the largest groups first. Zooming in makes room for more. */
  place() {
    const { map } = this;
    const taken = [{ left: 0, top: 0, width: 50, height: 125 }]; // the zoom buttons
    for (const row of map.uncovered) {
      const [left, top] = map.toPixels(map.chart.x[row], map.chart.y[row]);
      taken.push({ left: left - 6, top: top - 6, width: 12, height: 12 });
    }
    const isFree = (a) =>
      a.top >= 0 && a.top + a.height <= map.height &&
      taken.every((b) => a.left >= b.left + b.width || b.left >= a.left + a.width || a.top >= b.top + b.height || b.top >= a.top + a.height);
    const dots = this.sortDots();
    const wanted = map.marked?.length ? new Set(map.marked.map(mainGroup)) : null;
    const shown = new Set();
    for (const label of map.chart.labels) {
      const [x, y, name, group] = label;
      const anchor = map.toPixels(x, y);
      if (shown.size === MapLabels.MOST) break;
      if (!map.isInView(...anchor) || (wanted && group !== UNGROUPED && !wanted.has(group))) continue;
      const fit = (lines) => {
        const width = Math.max(...lines.map((line) => this.ruler.measureText(line).width)) + 16;
        const boxes = this.boxesAround(...anchor, width, MapLabels.LINE * lines.length + 6).filter(isFree);
        return group === UNGROUPED ? boxes[0] : this.bestFor(group, boxes, dots);
      };
      let lines = [this.shortened(name)];
      const box = fit(lines) ?? fit((lines = this.halved(lines[0])));
      if (!box) continue;
      taken.push(box);
      const button = this.buttonFor(label);
      button.firstChild.textContent = lines.join("\n");
      Object.assign(button.style, { left: `${box.left}px`, top: `${box.top}px` });
      shown.add(button);
    }
    // Those that stay are not moved in the page, and so keep the focus.
    for (const button of [...this.layer.children]) if (!shown.has(button)) button.remove();
    for (const button of shown) if (!button.isConnected) this.layer.append(button);
  }

  buttonFor(label) {
    const [, , name, group] = label;
    const attributes = group === UNGROUPED
      ? { "data-search": name.replaceAll(",", "") }
      : { "data-group": group, style: `border-color: ${groupOf(group).colour}` };
    if (!this.buttons.has(label)) this.buttons.set(label, make("button", { ...attributes, title: name }, make("span", {})));
    return this.buttons.get(label);
  }

  shortened(name) {
    const { LONGEST, MOST } = MapLabels;
    const isCrowded = this.map.width < 600 || this.map.chart.labels.length > 2 * MOST;
    const short = [...(isCrowded || name.length > LONGEST ? name.split(", ", 2).join(", ") : name)];
    return short.length > LONGEST ? `${short.slice(0, LONGEST - 1).join("")}…` : short.join("");
  }

  /* On two lines, a name may fit a group that it would otherwise overhang. */
  halved(text) {
    const spaces = [...text.matchAll(/ /g)].map((space) => space.index);
    const [at] = spaces.sort((a, b) => Math.abs(a - text.length / 2) - Math.abs(b - text.length / 2));
    return at ? [text.slice(0, at), text.slice(at + 1)] : [text];
  }

  /* Over the place, and ever further above, below and beside it; the best first. One to the side is easily misread. */
  boxesAround(across, down, width, height) {
    const shifts = [6, 14, 24, 36, 48, 60, 72].flatMap((gap) => {
      const [up, aside, cost] = [gap + height / 2, gap + width / 2, gap / 200];
      const slanted = [1, -1].flatMap((side) => [[(side * width) / 3, -up, cost + 0.7], [(side * width) / 3, up, cost + 0.7], [side * aside, 0, cost + 1.2]]);
      return [[0, -up, cost], [0, up, cost + 0.1], ...slanted];
    });
    return [[0, 0, 0], ...shifts].sort((a, b) => a[2] - b[2]).map(([right, lower, cost]) => {
      const left = Math.max(2, Math.min(across + right - width / 2, this.map.width - width));
      return { left, top: down + lower - height / 2, width, height, cost };
    });
  }

  /* A label must lie among its own group's dots. It had better not hide them, nor cover any others. */
  bestFor(group, boxes, dots) {
    let [best, least] = [null, Infinity];
    for (const box of boxes) {
      if (box.cost >= least) break;
      const [under, around] = [2, MapLabels.NEAR].map((margin) => this.count(dots, box, margin, group));
      if (around.own <= around.others || under.others > under.own / 2) continue;
      // In a large group, a few hidden dots are no loss.
      const hidden = under.own / dots.sizes.get(group);
      const cost = box.cost + (dots.sizes.get(group) < 60 ? 6 : 2) * hidden + (4 * around.others) / around.own;
      if (cost < least) [best, least] = [box, cost];
    }
    return best;
  }

  /* The dots in view, in the cells of a grid. Faded ones are in nobody's way. */
  sortDots() {
    const { map } = this;
    const [cells, sizes] = [new Map(), new Map()];
    for (const row of map.marked?.length ? map.marked : map.placed) {
      const [left, top] = map.toPixels(map.chart.x[row], map.chart.y[row]);
      if (!map.isInView(left, top)) continue;
      const [key, group] = [Math.floor(left / MapLabels.CELL) * 1000 + Math.floor(top / MapLabels.CELL), mainGroup(row)];
      cells.get(key)?.push(left, top, group) ?? cells.set(key, [left, top, group]);
      sizes.set(group, (sizes.get(group) ?? 0) + 1);
    }
    return { cells, sizes };
  }

  count({ cells }, box, margin, group) {
    const { CELL } = MapLabels;
    const [left, top, right, bottom] = [box.left - margin, box.top - margin, box.left + box.width + margin, box.top + box.height + margin];
    const tally = { own: 0, others: 0 };
    for (let column = Math.floor(left / CELL); column * CELL <= right; column++) {
      for (let line = Math.floor(top / CELL); line * CELL <= bottom; line++) {
        const dots = cells.get(column * 1000 + line) ?? [];
        for (let at = 0; at < dots.length; at += 3) {
          if (dots[at] < left || dots[at] > right || dots[at + 1] < top || dots[at + 1] > bottom) continue;
          if (dots[at + 2] === group) tally.own++;
          else if (dots[at + 2] !== UNGROUPED) tally.others++;
        }
      }
    }
    return tally;
  }
}
