// One chart of a run: a title, a legend that reads out values, and the lines.

class Panel {
  // Only the first panel explains the `marks` of a death and of faults.
  constructor(panel, isFirst, marks, keydown) {
    this.panel = panel;
    this.height = isFirst ? 210 : 104;
    this.title = html("h3");
    this.outputs = panel.lines.map(() => html("b"));
    this.limitLabels = panel.limits.map(() => html("span"));
    this.picture = svg("svg", { height: this.height, "aria-hidden": true });
    this.ticks = html("div", { class: "ticks", "aria-hidden": true });
    // A slider is what lets a screen reader pass arrow keys on, and say the values that they reach.
    const control = { tabindex: 0, role: "slider", "aria-label": panel.title, "aria-valuenow": 0 };
    this.cursor = html("div", { class: "cursor", hidden: "" });
    this.plot = html(
      "div",
      { class: "plot", "data-key": `panel ${panel.title}`, keydown, ...control },
      this.ticks,
      this.picture,
      this.cursor,
    );
    const body = panel.lines.length > 0 ? this.plot : html("p", { class: "note" }, "Not recorded.");
    const legend = html("div", { class: "legend" }, this.title, this.keys(isFirst ? marks : []));
    this.element = html("div", { class: "panel" }, legend, body);
  }

  keys(marks) {
    const { lines, limits, title, kind } = this.panel;
    const key = (style, ...content) => html("span", { class: `key ${style}` }, html("i"), content);
    const name = (line) => line.label !== title && html("span", {}, line.label);
    return [
      lines.map((line, i) =>
        key(`${line.style} colour-${line.colour}`, name(line), this.outputs[i]),
      ),
      limits.map((_, i) => key(`limit ${kind}`, this.limitLabels[i])),
      Array.from(new Set(marks.map(({ state }) => state)), (state) =>
        key(`moment ${state}`, state),
      ),
    ];
  }

  // `backdrop` has the run's `bands` and the `marks` of its death and faults.
  draw(zoom, width, backdrop) {
    const { panel, height } = this;
    const [low, high] = valueRange(panel, zoom);
    const unit = valueUnit(panel.kind, Math.max(high, -low) / 2);
    const x = (time) => Number(clamp(zoom.fraction(time) * width, -1e6, 1e6).toFixed(1));
    const y = (value) => Number((height * (1 - (value - low) / (high - low))).toFixed(1));
    const named = unit.name && panel.lines.length > 0;
    setChildren(this.title, panel.title, named && html("small", {}, ` (${unit.name})`));
    const ticks = roundTicks(low / unit.size, high / unit.size, height / 26);
    const label = (tick) => (Math.abs(tick) >= 1e5 ? tick.toExponential() : formatNumber(tick));
    const place = (tick) => ({ style: `top:${y(tick * unit.size)}px` });
    setChildren(
      this.ticks,
      ticks.map((tick) => html("span", place(tick), label(tick))),
    );
    panel.limits.forEach(({ label, value }, i) => {
      this.limitLabels[i].textContent = label + (value > high ? " (off scale)" : "");
    });
    this.highest = panel.lines.map((line) => {
      const value = Math.max(...valuesInView(line, panel.stepped, zoom, line.value));
      return value > -Infinity ? { value, exact: true } : null;
    });
    const rules = (values) => values.map((value) => `M0 ${y(value)}H${width}`).join("");
    const bands = backdrop.bands.filter((band) => band.row === 1 && x(band.to) - x(band.from) > 2);
    const shade = ({ from, to, colour }) =>
      svg("rect", { class: "shade", x: x(from), width: x(to) - x(from), height, fill: colour });
    const mark = ({ time, state }) =>
      svg("path", { class: `moment ${state}`, d: `M${Math.min(x(time), width - 1)} 0V${height}` });
    const areasFirst = (a, b) => (b.style === "area") - (a.style === "area");
    setChildren(
      this.picture,
      bands.map(shade),
      svg("path", { class: "grid", d: rules(ticks.map((tick) => tick * unit.size)) }),
      [...panel.lines].sort(areasFirst).map((line) => this.shape(line, zoom, x, y)),
      svg("path", {
        class: `limit ${panel.kind}`,
        d: rules(panel.limits.map(({ value }) => value)),
      }),
      backdrop.marks.filter(({ time }) => zoom.contains(time)).map(mark),
    );
  }

  shape(line, zoom, x, y) {
    const { stepped } = this.panel;
    const first = Math.max(firstFrom(line.time, zoom.range[0]) - 1, 0);
    const end = Math.min(firstFrom(line.time, zoom.range[1]) + 1, line.time.length);
    const seen = indices(end - first).map((i) => first + i);
    const corners = (values) =>
      seen.flatMap((i) => {
        const from = stepped && i > first ? [i - 1, i] : [i];
        return from.map((at) => `${x(line.time[at])} ${y(values[i])}`);
      });
    const top = corners(line.top);
    const path = (style, d) => svg("path", { class: `${style} colour-${line.colour}`, d });
    if (line.style === "area")
      return path("area", `M${[...top, ...corners(line.base).reverse()]}z`);
    const dots = top.map((corner) => `M${corner}h0`).join("");
    if (line.style === "marks") return path("marks", dots);
    const sparse = seen.length <= (stepped ? 1 : 30);
    return [path("line", `M${top}`), sparse && path("dots", dots)];
  }

  // Without a cursor `time` is null, and the legend has the highest values in view. `moment` says
  // in words which it is.
  readOut(zoom, time, reach, moment) {
    const { lines, stepped, kind } = this.panel;
    const spoken = lines.map((line, i) => {
      const reading = time === null ? this.highest[i] : readingAt(line, time, stepped, reach);
      const text = reading
        ? (reading.exact ? "" : "\u2248") + formatValue(reading.value, kind)
        : "";
      this.outputs[i].textContent = text;
      this.outputs[i].classList.toggle("highest", time === null);
      return text && `${line.label} ${text}`;
    });
    this.cursor.hidden = time === null;
    this.cursor.style.left = `${100 * clamp(zoom.fraction(time), 0, 1)}%`;
    this.plot.setAttribute("aria-valuenow", Math.round(100 * clamp(zoom.fraction(time), 0, 1)));
    this.plot.setAttribute("aria-valuetext", [...spoken, moment].filter(Boolean).join(", "));
  }

  // The reading after (`side` 1) or before (-1) `time` by at least `least`.
  nextReading(time, side, least) {
    const times = this.panel.lines.flatMap((line) => line.time);
    const beyond = times.filter((each) => side * (each - time) >= least);
    return beyond.reduce((a, b) => (side * (b - a) < 0 ? b : a), side * Infinity);
  }
}
