"use strict";

/* The map. Bokeh draws, pans and zooms. Words are page elements on top, since Bokeh would read "$$" as TeX. */
class DocumentMap {
  static MOST_LABELS = 40;
  static LABEL_HEIGHT = 22;
  static LONGEST_LABEL = 32;
  static REACH = 14; // how near a pointer must be to a dot, in pixels

  /* `describe(row)` gives a dot's tooltip, and `choose(row)` gets a click's dot, or -1. */
  constructor(chart, colours, groupColour, describe, choose) {
    Object.assign(this, { chart, colours, groupColour });
    this.element = document.getElementById("map");
    this.stretch();
    this.placed = chart.x.map((_, row) => row).filter((row) => chart.x[row] !== null);
    this.dotSize = Math.max(2.8, Math.min(11, 220 / Math.sqrt(this.placed.length)));
    this.marked = null;
    this.uncovered = []; // dots that no label may hide
    this.labelWidths = new Map();
    this.xRange = new Bokeh.Range1d();
    this.yRange = new Bokeh.Range1d();
    this.frame(this.placed);
    this.ready = this.draw();
    this.listen(describe, choose);
  }

  /* The layout is round and most windows are wide. The room goes to the labels, which run across. */
  stretch() {
    const factor = Math.max(1, Math.min(1.5, this.element.clientWidth / (this.element.clientHeight || 1)));
    this.chart.x = this.chart.x.map((x) => x && x * factor);
    for (const label of this.chart.labels) label[0] *= factor;
  }

  dots(rows) {
    const { x, y } = this.chart;
    return { x: rows.map((r) => x[r]), y: rows.map((r) => y[r]), colour: rows.map((r) => this.colours[r]) };
  }

  async draw() {
    const wheel = new Bokeh.WheelZoomTool({ speed: 1 / 400 });
    const plot = Bokeh.Plotting.figure({
      x_range: this.xRange, y_range: this.yRange, x_axis_type: null, y_axis_type: null,
      tools: [new Bokeh.PanTool(), wheel], toolbar_location: null, context_menu: null,
      sizing_mode: "stretch_both", min_border: 0, lod_factor: 4, lod_threshold: 6000, lod_timeout: 200,
      background_fill_color: null, border_fill_color: null, outline_line_color: null,
    });
    plot.toolbar.active_scroll = wheel;
    const ink = getComputedStyle(document.body).color;
    const [x, y] = [{ field: "x" }, { field: "y" }];
    const layer = (rows, style) => {
      const source = new Bokeh.ColumnDataSource({ data: this.dots(rows) });
      return plot.scatter({ x, y, source, fill_color: { field: "colour" }, line_color: null, ...style });
    };
    this.all = layer(this.placed, { size: this.dotSize, fill_alpha: 0.75 });
    this.links = plot.line({ x, y, line_color: ink, line_alpha: 0.6, source: new Bokeh.ColumnDataSource({ data: this.dots([]) }) });
    this.found = layer([], { size: this.dotSize, fill_alpha: 0.9 });
    this.chosen = layer([], { size: 16, line_color: ink, line_width: 2.5 });
    await Bokeh.Plotting.show(plot, "#plot");
    this.refresh();
  }

  listen(describe, choose) {
    const tip = document.getElementById("tip");
    const later = () => (this.pending ??= requestAnimationFrame(() => this.refresh()));
    this.xRange.change.connect(later);
    this.yRange.change.connect(later);
    new ResizeObserver(() => this.zoom(1)).observe(this.element);
    document.getElementById("zoom-in").onclick = () => this.zoom(1.6);
    document.getElementById("zoom-out").onclick = () => this.zoom(1 / 1.6);
    document.getElementById("zoom-reset").onclick = () => this.frame(this.placed);

    let pressed = null;
    const on = (name, listener) => this.element.addEventListener(name, listener, { capture: true });
    on("pointerdown", (event) => ([pressed, tip.hidden] = [event, true]));
    on("pointerleave", () => (tip.hidden = true));
    on("pointerup", (event) => {
      const moved = pressed && Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY);
      if (pressed && moved < 5) choose(this.dotAt(event));
      pressed = null;
    });
    on("pointermove", (event) => {
      const row = event.buttons || event.pointerType === "touch" ? -1 : this.dotAt(event);
      this.element.classList.toggle("pointing", row >= 0);
      if ((tip.hidden = row < 0)) return;
      tip.replaceChildren(describe(row));
      const [left, top] = this.toPixels(this.chart.x[row], this.chart.y[row]);
      tip.style.left = `${Math.max(0, Math.min(left + 12, this.width - tip.offsetWidth))}px`;
      tip.style.top = `${top + 14 + tip.offsetHeight > this.height ? top - 14 - tip.offsetHeight : top + 14}px`;
    });
  }

  /* Centres on a place, at `scale` pixels for each of the map's units. */
  look(x, y, scale) {
    [this.width, this.height] = [this.element.clientWidth || 1, this.element.clientHeight || 1];
    this.xRange.setv({ start: x - this.width / scale / 2, end: x + this.width / scale / 2 });
    this.yRange.setv({ start: y - this.height / scale / 2, end: y + this.height / scale / 2 });
  }

  get scale() {
    return this.width / (this.xRange.end - this.xRange.start);
  }

  zoom(factor) {
    const middle = (range) => (range.start + range.end) / 2;
    const resized = (this.element.clientWidth || 1) / this.width;
    this.look(middle(this.xRange), middle(this.yRange), this.scale * factor * resized);
  }

  frame(rows) {
    const [across, down] = [this.chart.x, this.chart.y].map((axis) => {
      const values = rows.length ? rows.map((row) => axis[row]) : [0.5];
      const [low, high] = [Math.min(...values), Math.max(...values)];
      return { middle: (low + high) / 2, span: Math.max(high - low, 0.1) };
    });
    const { clientWidth, clientHeight } = this.element;
    this.look(across.middle, down.middle, Math.max(1, Math.min((clientWidth - 40) / across.span, (clientHeight - 70) / down.span)));
  }

  toPixels(x, y) {
    return [(x - this.xRange.start) * this.scale, (this.yRange.end - y) * this.scale];
  }

  isInView(left, top) {
    return left >= 0 && top >= 0 && left <= this.width && top <= this.height;
  }

  dotAt(event) {
    const corner = this.element.getBoundingClientRect();
    const x = this.xRange.start + (event.clientX - corner.left) / this.scale;
    const y = this.yRange.end - (event.clientY - corner.top) / this.scale;
    // A marked dot wins over a faded one beside it.
    for (const rows of [this.marked ?? [], this.placed]) {
      let [best, least] = [-1, DocumentMap.REACH / this.scale / (rows === this.placed ? 1 : 2)];
      for (const row of rows) {
        const distance = Math.hypot(this.chart.x[row] - x, this.chart.y[row] - y);
        if (distance < least) [best, least] = [row, distance];
      }
      if (best >= 0) return best;
    }
    return -1;
  }

  /* Fades all but `rows` (null for none), and joins the `chosen` row to them. */
  mark(rows, chosen = null) {
    const { x, y } = this.chart;
    const centre = chosen !== null && x[chosen] !== null ? [chosen] : [];
    this.marked = rows && rows.filter((row) => x[row] !== null);
    this.all.glyph.fill_alpha = rows ? 0.18 : 0.75;
    this.found.data_source.data = this.dots(this.marked ?? []);
    this.chosen.data_source.data = this.dots(centre);
    this.links.data_source.data = this.dots(centre.length ? this.marked.flatMap((row) => [chosen, row]) : []);
    if (centre.length && !this.isInView(...this.toPixels(x[chosen], y[chosen]))) {
      this.look(x[chosen], y[chosen], this.scale);
    }
    this.uncovered = this.marked?.length <= 12 ? [...centre, ...this.marked] : [];
    this.refresh();
  }

  refresh() {
    this.pending = null;
    const size = Math.min(12, this.dotSize * Math.max(this.scale / 800, 0.5) ** 0.6);
    this.all.glyph.size = size;
    this.found.glyph.size = Math.max(size, Math.min(9, 90 / Math.sqrt(this.marked?.length || 1)));
    this.placeLabels();
  }

  /* As many as fit without touching, the largest groups first. Zooming in makes room for more. */
  placeLabels() {
    const { LABEL_HEIGHT, LONGEST_LABEL, MOST_LABELS } = DocumentMap;
    const layer = document.getElementById("labels");
    const taken = [{ left: 0, top: 0, width: 50, height: 125 }]; // the zoom buttons
    for (const row of this.uncovered) {
      const [left, top] = this.toPixels(this.chart.x[row], this.chart.y[row]);
      taken.push({ left: left - 6, top: top - 6, width: 12, height: 12 });
    }
    const isFree = (a) =>
      taken.every((b) => a.left >= b.left + b.width || b.left >= a.left + a.width || a.top >= b.top + b.height || b.top >= a.top + a.height);
    const ruler = (this.ruler ??= document.createElement("canvas").getContext("2d"));
    ruler.font = `600 13px ${getComputedStyle(layer).fontFamily}`;
    const spans = [];
    for (const [x, y, top, name, group] of this.chart.labels) {
      const [across, down] = this.toPixels(x, y);
      if (spans.length === MOST_LABELS) break;
      if (!this.isInView(across, down)) continue;
      const isCrowded = this.width < 600 || this.chart.labels.length > 2 * MOST_LABELS;
      const short = isCrowded || name.length > LONGEST_LABEL ? name.split(", ", 2).join(", ") : name;
      const text = short.length > LONGEST_LABEL ? `${short.slice(0, LONGEST_LABEL - 1)}…` : short;
      if (!this.labelWidths.has(text)) this.labelWidths.set(text, ruler.measureText(text).width + 16);
      const width = this.labelWidths.get(text);
      const left = Math.max(2, Math.min(across - width / 2, this.width - width));
      // A small group would vanish under its own name.
      const radius = (top - y) * this.scale + this.dotSize;
      const [over, above, below] = [-LABEL_HEIGHT / 2, -radius - LABEL_HEIGHT, radius];
      const box = (radius < 32 || this.placed.length < 1000 ? [above, below, over] : [over, above, below])
        .map((shift) => ({ left, top: down + shift, width, height: LABEL_HEIGHT }))
        .find((box) => box.top >= 0 && box.top + box.height <= this.height && isFree(box));
      if (!box) continue;
      taken.push(box);
      const span = Object.assign(document.createElement("span"), { textContent: text });
      Object.assign(span.style, { left: `${left}px`, top: `${box.top}px`, borderColor: this.groupColour(group) });
      spans.push(span);
    }
    layer.replaceChildren(...spans);
  }
}
