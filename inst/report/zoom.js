// The range of time in view, which never leaves its bounds, and the buttons that change it.

class Zoom {
  // `draw` shows a range while a gesture lasts, and `save` puts the final one in the address.
  constructor(draw, save) {
    Object.assign(this, { draw, save, bounds: [0, 1], range: [0, 1] });
    this.buttons = html(
      "div",
      { class: "zoom" },
      button("\u2212", () => this.scale(2), { "aria-label": "Zoom out" }),
      button("+", () => this.scale(0.5), { "aria-label": "Zoom in" }),
      button("Reset", () => this.choose(this.bounds), { "aria-label": "Reset zoom" }),
    );
    this.anchor = () => null;
  }

  get span() {
    return this.range[1] - this.range[0];
  }

  get isZoomed() {
    return this.span < (this.bounds[1] - this.bounds[0]) * (1 - 1e-9);
  }

  restore(bounds, range) {
    this.bounds = bounds;
    this.range = this.bounded(range ?? bounds);
    const [out, , reset] = this.buttons.children;
    for (const each of [out, reset]) each.setAttribute("aria-disabled", !this.isZoomed);
  }

  bounded([from, to]) {
    const [first, last] = this.bounds;
    const span = Math.min(Math.max(to - from, 0.002), last - first);
    const start = clamp((from + to - span) / 2, first, last - span);
    return [start, start + span];
  }

  preview(range) {
    this.range = this.bounded(range);
    this.draw();
  }

  choose(range) {
    this.range = this.bounded(range);
    const decimals = clamp(Math.ceil(4 - Math.log10(this.span)), 0, 9);
    const rounded = this.range.map((time) => Number(time.toFixed(decimals)));
    this.save(this.isZoomed ? rounded.join() : null);
  }

  // The moment `around`, by default the cursor's or the middle, stays where it is.
  scaled(factor, around = this.anchor() ?? this.range[0] + this.span / 2) {
    return this.range.map((time) => around + (time - around) * factor);
  }

  scale(factor) {
    this.choose(this.scaled(factor));
  }

  shift(seconds) {
    this.choose(this.range.map((time) => time + seconds));
  }

  contains(time) {
    const slack = this.span * 1e-4;
    return time >= this.range[0] - slack && time <= this.range[1] + slack;
  }

  fraction(time) {
    return (time - this.range[0]) / this.span;
  }
}
