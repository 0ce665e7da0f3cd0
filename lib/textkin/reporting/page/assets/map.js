"use strict";

/* The map. Bokeh draws, pans and pinches. */
class DocumentMap {
  static MOST_ZOOM = 200;
  static REACH = 14; // how near a pointer must be to a dot, in pixels

  /* `choose(row)` gets the dot that was clicked. */
  constructor(chart, choose) {
    this.chart = chart;
    this.element = document.getElementById("map");
    this.stretch();
    this.placed = chart.x.map((_, row) => row).filter((row) => chart.x[row] !== null);
    this.dotSize = Math.max(2.8, Math.min(11, 220 / Math.sqrt(this.placed.length)));
    this.marked = null;
    this.uncovered = []; // dots that no label may hide
    this.labels = new MapLabels(this);
    this.xRange = new Bokeh.Range1d();
    this.yRange = new Bokeh.Range1d();
    this.bounds = [chart.x, chart.y].map((axis) => {
      const values = this.placed.length ? this.placed.map((row) => axis[row]) : [0.5];
      return [Math.min(...values), Math.max(...values)];
    });
    this.showAll();
    this.ready = this.draw();
    this.listen(choose);
  }

  /* The layout is round and most windows are wide. The room goes to the labels, which run across. */
  stretch() {
    const factor = Math.max(1, Math.min(1.5, this.element.clientWidth / (this.element.clientHeight || 1)));
    this.chart.x = this.chart.x.map((x) => x && x * factor);
    for (const label of this.chart.labels) label[0] *= factor;
  }

  dots(rows) {
    const { x, y } = this.chart;
    return { x: rows.map((r) => x[r]), y: rows.map((r) => y[r]), colour: rows.map((r) => groupOf(mainGroup(r)).colour) };
  }

  async draw() {
    const pinch = new Bokeh.WheelZoomTool();
    const plot = Bokeh.Plotting.figure({
      x_range: this.xRange, y_range: this.yRange, x_axis_type: null, y_axis_type: null,
      tools: [new Bokeh.PanTool(), pinch], toolbar_location: null, context_menu: null,
      sizing_mode: "stretch_both", min_border: 0, lod_factor: 4, lod_threshold: 6000, lod_timeout: 200,
      background_fill_color: null, border_fill_color: null, outline_line_color: null,
    });
    plot.toolbar.active_scroll = pinch;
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

  listen(choose) {
    const tip = document.getElementById("tip");
    const later = () => (this.pending ??= requestAnimationFrame(() => this.refresh()));
    this.xRange.change.connect(later);
    this.yRange.change.connect(later);
    new ResizeObserver(() => this.zoom(1)).observe(this.element);
    document.getElementById("zoom-in").onclick = () => this.zoom(1.6);
    document.getElementById("zoom-out").onclick = () => this.zoom(1 / 1.6);
    document.getElementById("zoom-reset").onclick = () => this.showAll();

    let pressed = null;
    const on = (name, listener) => this.element.addEventListener(name, listener, { capture: true, passive: false });
    const isOnLabel = (event) => this.labels.layer.contains(event.target);
    on("wheel", (event) => {
      event.stopPropagation();
      // Once the whole map is in view, the wheel goes on down the page.
      if (event.deltaY > 0 && this.scale <= 1.001 * this.leastScale && !event.ctrlKey) return;
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
      this.zoom(Math.exp(-Math.max(-300, Math.min(pixels, 300)) / 400), this.placeOf(event));
    });
    on("pointerdown", (event) => ([pressed, tip.hidden] = [event, true]));
    on("pointerleave", () => (tip.hidden = true));
    on("pointerup", (event) => {
      const moved = pressed && Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY);
      const row = pressed && moved < 5 && !isOnLabel(event) ? this.dotAt(event) : -1;
      if (row >= 0) choose(row);
      pressed = null;
    });
    on("pointermove", (event) => {
      const row = event.buttons || event.pointerType === "touch" || isOnLabel(event) ? -1 : this.dotAt(event);
      this.element.classList.toggle("pointing", row >= 0);
      if ((tip.hidden = row < 0)) return;
      tip.replaceChildren(make("small", {}, data.ids[row]), make("p", {}, data.texts[row].replace(/^(.{110}).+/su, "$1…")));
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

  /* The scale at which the whole map just fits. */
  get leastScale() {
    const [across, down] = this.bounds.map(([low, high]) => Math.max(high - low, 0.1));
    return Math.max(1, Math.min((this.element.clientWidth - 40) / across, (this.element.clientHeight - 70) / down));
  }

  get centre() {
    return [this.xRange, this.yRange].map((range) => (range.start + range.end) / 2);
  }

  showAll() {
    this.look(...this.bounds.map(([low, high]) => (low + high) / 2), this.leastScale);
  }

  /* The `fixed` place stays where it is on the screen. */
  zoom(factor, fixed = this.centre) {
    const before = (this.scale * (this.element.clientWidth || 1)) / this.width;
    const scale = Math.min(before * factor, DocumentMap.MOST_ZOOM * this.leastScale);
    if (scale <= this.leastScale * 1.001) this.showAll();
    else this.look(...this.centre.map((at, axis) => fixed[axis] + ((at - fixed[axis]) * before) / scale), scale);
  }

  /* No pinch or drag may lose the map. */
  keepInView() {
    const scale = Math.max(this.leastScale, Math.min(this.scale, DocumentMap.MOST_ZOOM * this.leastScale));
    const centre = this.centre.map((at, axis) => Math.max(this.bounds[axis][0], Math.min(at, this.bounds[axis][1])));
    if (Math.abs(scale / this.scale - 1) > 1e-6 || centre.some((at, axis) => Math.abs(at - this.centre[axis]) > 1e-9)) this.look(...centre, scale);
  }

  toPixels(x, y) {
    return [(x - this.xRange.start) * this.scale, (this.yRange.end - y) * this.scale];
  }

  isInView(left, top) {
    return left >= 0 && top >= 0 && left <= this.width && top <= this.height;
  }

  placeOf(event) {
    const corner = this.element.getBoundingClientRect();
    return [this.xRange.start + (event.clientX - corner.left) / this.scale, this.yRange.end - (event.clientY - corner.top) / this.scale];
  }

  dotAt(event) {
    const [x, y] = this.placeOf(event);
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
    this.keepInView();
    this.pending = null;
    const size = Math.min(12, this.dotSize * Math.max(this.scale / 800, 0.5) ** 0.6);
    this.all.glyph.size = size;
    this.found.glyph.size = Math.max(size, Math.min(9, 90 / Math.sqrt(this.marked?.length || 1)));
    this.labels.place();
  }
}
