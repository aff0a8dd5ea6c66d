// One run's lines, unpacked from the data, and their values at a moment.

// The points of all lines lie end to end. A time is a count of `timeStep`s since the point before.
function unpackPanels(data, run) {
  const { lines, points } = data;
  const limits = rowsOfRun(data.limits, run);
  const panels = rowsOfRun(data.shown, run).map(({ panel }) => ({
    ...rowAt(data.panels, panel),
    index: panel,
    lines: [],
    limits: limits.filter((limit) => limit.panel === panel),
  }));
  let end = 0;
  lines.size.forEach((size, index) => {
    end += size;
    if (lines.run[index] !== run) return;
    const line = rowAt(lines, index);
    const panel = panels.find((each) => each.index === line.panel);
    let steps = 0;
    line.label = data.words[line.label];
    line.time = points.time.slice(end - size, end).map((step) => (steps += step) * data.timeStep);
    line.value = points.value.slice(end - size, end).map((value) => value * panel.scale);
    // The areas of a panel share their times, and each lies on the one before.
    const below =
      line.style === "area" && panel.lines.filter((each) => each.style === "area").pop();
    line.base = below ? below.top : line.value.map(() => 0);
    line.top = line.value.map((value, i) => value + line.base[i]);
    panel.lines.push(line);
  });
  return panels;
}

// The position of the first of `times` that is not before `time`.
function firstFrom(times, time) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

// What `line` shows at `time`, or null where it has nothing. Within `reach` of a reading it is
// that reading. A stepped line's value holds for the time before it; other lines are interpolated.
function readingAt(line, time, stepped, reach, values = line.value) {
  const next = firstFrom(line.time, time);
  const last = line.time.length - 1;
  const inside = line.style !== "marks" && next > 0 && next <= last;
  if (stepped && inside) return { value: values[next], exact: true };
  const before = time - (line.time[next - 1] ?? -Infinity);
  const after = (line.time[next] ?? Infinity) - time;
  if (Math.min(before, after) <= reach) {
    return { value: values[before < after ? next - 1 : next], exact: true };
  }
  if (!inside) return null;
  const value = (values[next - 1] * after + values[next] * before) / (before + after);
  return { value, exact: values[next - 1] === values[next] };
}

function valuesInView(line, stepped, zoom, values) {
  const [first, end] = zoom.range.map((time) => firstFrom(line.time, time));
  const edges = zoom.range.map((time) => readingAt(line, time, stepped, zoom.span * 1e-4, values));
  return [...values.slice(first, end), ...edges.filter(isPresent).map(({ value }) => value)];
}

// The axis that holds what is in view. A limit far above the use would flatten the lines, so it
// stays off the scale, and after a zoom it has to be closer still.
function valueRange(panel, zoom) {
  let [low, high] = [0, { cores: 0.1, percent: 1, bytes: 10, rate: 10 }[panel.kind] ?? -Infinity];
  for (const line of panel.lines) {
    const values = valuesInView(line, panel.stepped, zoom, line.top);
    [low, high] = [Math.min(low, ...values), Math.max(high, ...values)];
  }
  const near = panel.limits.filter(
    ({ value, reach }) => value <= high * (zoom.isZoomed ? 1.3 : reach),
  );
  high = Math.max(high, 0, ...near.map((limit) => limit.value));
  const room = 0.08 * (high - low);
  return room > 0 ? [low < 0 ? low - room : 0, high + room] : [0, 1];
}
