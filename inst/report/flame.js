// The flame graph, of time or of memory growth. Each frame is a button that zooms to it, and the
// arrow keys move between them. Frames come with their callers first; `parent` is a position.

const FRAME_HEIGHT = 26;

class FlameGraph {
  constructor(section) {
    this.section = section;
    const measure = (label, name) =>
      button(label, () => address.set({ measure: name, call: null }), { "data-measure": name });
    this.measures = [measure("Time", "time"), measure("Memory growth", "memory")];
    this.reset = button("Reset", () => address.set({ call: null }), {
      "aria-label": "Show all calls",
    });
    this.readout = html("p", { class: "readout" });
    this.graph = html("div", {
      class: "flame",
      role: "group",
      "aria-label": "Flame graph. Arrow keys move between calls, and Enter zooms.",
      keydown: (event) => this.key(event),
      pointerleave: () => this.readOut(this.root),
    });
    this.note = html("p", { class: "note" });
    const choice = html("div", { class: "choice" }, this.measures);
    const tools = html("div", { class: "tools" }, choice, this.reset);
    section.append(html("div", { class: "card" }, tools, this.readout, this.graph, this.note));
  }

  update(data) {
    this.flames = data.flames;
    this.section.hidden = this.flames.time.frames.name.length === 0;
    this.show();
  }

  show() {
    if (this.section.hidden) return;
    const measure = address.get("measure") === "memory" ? "memory" : "time";
    const { frames, note, kind } = this.flames[measure];
    this.kind = kind;
    this.frames = frames.name.map((_, index) => ({ ...rowAt(frames, index), index }));
    for (const frame of this.frames) {
      const caller = this.frames[frame.parent];
      frame.call = frame.depth === 0 ? "" : (caller.call && `${caller.call} > `) + frame.name;
    }
    this.root = this.frames.find((frame) => frame.call === address.get("call")) ?? this.frames[0];
    for (const each of this.measures)
      each.setAttribute("aria-pressed", each.dataset.measure === measure);
    this.reset.setAttribute("aria-disabled", !this.root?.depth);
    this.note.textContent = note;
    this.draw();
    this.readOut(this.root);
  }

  draw() {
    const { root } = this;
    const width = this.graph.clientWidth;
    const x = (at) => clamp((at - root.from) / root.value, 0, 1) * width;
    const related = (a, b) => a.depth === 0 || `${b.call} > `.startsWith(`${a.call} > `);
    this.visible = this.frames.filter((frame) => {
      [frame.left, frame.right] = [x(frame.from), x(frame.from + frame.value)];
      return related(frame, root) || (related(root, frame) && frame.right - frame.left >= 2);
    });
    // Thin towers end a little below the last frame that is wide enough to name.
    const wide = this.visible.filter(({ left, right }) => right - left >= Math.max(40, width / 25));
    const deepest = (frames) => Math.max(-1, ...frames.map((frame) => frame.depth));
    const rows = Math.min(deepest(this.visible), deepest(wide) + 2) + 1;
    const before = this.visible.length;
    this.visible = this.visible.filter(({ depth }) => depth < rows);
    this.note.append(this.visible.length < before ? " Narrow calls go deeper than is shown." : "");
    this.graph.style.height = `${rows * FRAME_HEIGHT}px`;
    setChildren(
      this.graph,
      this.visible.map((frame) => this.frameButton(frame)),
    );
  }

  frameButton(frame) {
    const size = frame.right - frame.left;
    const place = `left:${frame.left}px;width:${size - 1}px;top:${frame.depth * FRAME_HEIGHT}px`;
    const label = size > Math.min(7 * frame.name.length + 8, 48) && html("span", {}, frame.name);
    frame.element = button(label, () => address.set({ call: frame.call || null }), {
      class: frame.depth < this.root.depth && "caller",
      style: `${place};background:${frame.colour}`,
      tabindex: frame === this.root ? 0 : -1,
      "data-key": `call ${frame.call}`,
      "aria-label": `${frame.name}, ${this.amount(frame)}`,
      focus: () => this.readOut(frame),
      pointerenter: () => this.readOut(frame),
    });
    return frame.element;
  }

  amount(frame) {
    const share = formatNumber((100 * frame.value) / this.frames[0].value, 3);
    return `${formatValue(frame.value, this.kind)} (${share}%)`;
  }

  readOut(frame) {
    const name = frame && html("code", {}, frame.name);
    setChildren(this.readout, frame && [html("b", {}, this.amount(frame)), " in ", name]);
  }

  key(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Escape" || event.key === "0") return address.set({ call: null });
    const frame = this.visible.find(({ element }) => element === event.target);
    const row = this.visible.filter(({ depth }) => depth === frame.depth);
    const targets = {
      ArrowUp: this.frames[frame.parent],
      ArrowDown: this.visible.find(({ parent }) => parent === frame.index),
      ArrowLeft: row[row.indexOf(frame) - 1],
      ArrowRight: row[row.indexOf(frame) + 1],
    };
    if (!(event.key in targets)) return;
    event.preventDefault();
    const target = targets[event.key] ?? frame;
    for (const each of this.visible) each.element.tabIndex = each === target ? 0 : -1;
    target.element.focus();
  }
}
