// The two kinds of chart: a bar for each speed, and a plot of points and lines.

const COLOURS = ["#3b82e6", "#e0762e", "#2fa66a", "#b565d9", "#d9506e", "#1ba8b8", "#b39518", "#808a97"];
const colourOf = (index) => COLOURS[index % COLOURS.length];

/** Each bar is {label, speed, hint}. The scale is logarithmic, so that half and double have the same length. */
function speedBars(bars) {
  const logs = bars.map((bar) => Math.log(bar.speed));
  const low = Math.min(least(logs), -0.4); // room on both sides, or noise would fill the chart
  const high = Math.max(most(logs), 0.4);
  const percent = (speed) => (100 * (Math.log(speed) - low)) / (high - low);
  const row = ({ label, speed, hint }) => {
    const [from, to] = [percent(Math.min(speed, 1)), percent(Math.max(speed, 1))];
    const bar = html("div", { class: speed < 1 ? "behind" : "ahead", style: `left:${from}%;width:${to - from}%` });
    const level = html("div", { class: "level", style: `left:${percent(1)}%` });
    return html("div", { class: "bar", title: `${label}\n${hint}` },
      html("span", {}, label), html("span", {}, times(speed)), html("div", { class: "track" }, bar, level));
  };
  const list = html("div", { class: "bars" });
  return [list, appendInBatches(list, [...bars].sort((a, b) => a.speed - b.speed), 200, row)];
}

// An axis has a title, ticks, and `share`, which places a value between 0 and 1.

function logAxis(title, values, base) {
  const power = (value) => Math.log2(value) / Math.log2(base);
  const low = Math.floor(power(least(values)));
  const high = Math.max(Math.ceil(power(most(values))), low + 1);
  const step = Math.ceil((high - low) / 9);
  const ticks = Array.from({ length: Math.floor((high - low) / step) + 1 }, (_, i) => base ** (low + i * step));
  return { title, ticks, low: base ** low, high: base ** high, share: (value) => (power(value) - low) / (high - low) };
}

function linearAxis(title, values) {
  const top = most(values);
  const unit = 10 ** Math.floor(Math.log10(top / 6));
  const step = unit * [1, 2, 5, 10].find((factor) => 6.01 * unit * factor >= top);
  const steps = Math.ceil(top / step);
  const ticks = Array.from({ length: steps + 1 }, (_, i) => i * step);
  return { title, ticks, share: (value) => value / (steps * step) };
}

/** Each series is {points: [{x, y, hint}], colour, label, line, dashed, note}. Points with a hint get a dot. */
function plot(title, xAxis, yAxis, allSeries, [width, height] = [580, 320]) {
  const [left, right, top, bottom] = [62, width - 24, 10, height - 42];
  const xOf = (value) => (left + (right - left) * xAxis.share(value)).toFixed(1);
  const yOf = (value) => (bottom - (bottom - top) * yAxis.share(value)).toFixed(1);
  const tickText = (value) => String(Number(value.toPrecision(10)));
  const text = (attributes, content) => svg("text", { "text-anchor": "middle", ...attributes }, content);

  const frame = [
    xAxis.ticks.map((tick) => [
      svg("path", { class: "grid", d: `M${xOf(tick)} ${top}V${bottom}` }),
      text({ x: xOf(tick), y: bottom + 16 }, tickText(tick)),
    ]),
    yAxis.ticks.map((tick) => [
      svg("path", { class: "grid", d: `M${left} ${yOf(tick)}H${right}` }),
      text({ x: left - 6, y: yOf(tick), dy: 4, "text-anchor": "end" }, tickText(tick)),
    ]),
    text({ x: (left + right) / 2, y: height - 8 }, xAxis.title),
    text({ transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)` }, yAxis.title),
  ];
  // One dot a pixel at most, so that a hundred thousand problems still draw quickly.
  const pixelOf = ({ x, y }) => `${Math.round(xOf(x))},${Math.round(yOf(y))}`;
  const dotsOf = (points) => [...groupBy(points.filter(({ hint }) => hint), pixelOf).values()].map(([first]) => first);
  const marks = allSeries.map(({ points, colour, line, dashed, note }) => [
    note && text({ x: right - 6, y: yOf(points.at(-1).y), dy: -6, "text-anchor": "end" }, note),
    line && svg("polyline", {
      class: dashed ? "line dashed" : "line",
      stroke: colour,
      points: points.map(({ x, y }) => `${xOf(x)},${yOf(y)}`).join(" "),
    }),
    dotsOf(points).map(({ x, y, hint }) =>
      svg("circle", { cx: xOf(x), cy: yOf(y), r: 3.5, fill: colour }, svg("title", {}, hint))),
  ]);
  const legend = allSeries.filter((series) => series.label).map(({ colour, label }) =>
    html("span", {}, html("i", { style: `background:${colour}` }), label));
  return html("figure", {},
    html("h3", {}, title),
    svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title }, frame, marks),
    html("figcaption", {}, legend));
}

const hintOf = (problem) =>
  `${problem.name} (${problem.file.label})\n${figure(problem.time_us)} \u00b5s, ${figure(problem.tflops)} TFLOP/s, ` +
  `${figure(problem.gb_per_s)} GB/s\n${problem.solution}`;

const intensityOf = (problem) => quotient(1000 * problem.tflops, problem.gb_per_s);

/** Of one device. Colours tell files apart if there are several, and otherwise types. */
function roofline(problems) {
  const { published, gb_per_s, types } = ceilingsOf(problems);
  const ridgeOf = ({ tflops }) => (1000 * tflops) / gb_per_s;
  const memoryRoof = (intensity) => (intensity * gb_per_s) / 1000;
  const xAxis = logAxis("Operations for each byte", [...problems.map(intensityOf), ...types.map(ridgeOf)], 10);
  const heights = [...problems, ...types].map(({ tflops }) => tflops);
  const yAxis = logAxis("TFLOP/s", [...heights, 1.1 * most(heights)], 10);

  const start = Math.max(xAxis.low, ridgeOf({ tflops: yAxis.low }));
  // Types whose roofs are too close to label apart share the highest.
  const roofOf = (own) => most(types.map(({ tflops }) => tflops).filter((tflops) => tflops < 1.5 * own.tflops));
  const roofs = [...groupBy(types, roofOf)].map(([tflops, alike]) => ({
    line: true,
    colour: "var(--faint)",
    points: [start, ridgeOf({ tflops }), xAxis.high].map((x) => ({ x, y: Math.min(memoryRoof(x), tflops) })),
    note: `${alike.map(({ type }) => type).join(", ")} ${figure(tflops)} TFLOP/s`,
  }));
  const manyFiles = problems.some((problem) => problem.file !== problems[0].file);
  const dots = [...groupBy(problems, (problem) => (manyFiles ? problem.file.label : problem.type))].map(
    ([label, members], index) => ({
      label,
      colour: colourOf(index),
      points: members.map((problem) => ({ x: intensityOf(problem), y: problem.tflops, hint: hintOf(problem) })),
    }));
  const source = published ? "the card's data sheet" : "the best of these results, not the card's limits";
  return [
    plot(problems[0].file.device, xAxis, yAxis, [...roofs, ...dots], [1190, 440]),
    html("p", {}, `The roofs are ${source}. The slope is ${figure(gb_per_s)} GB/s.`),
  ];
}

/** A line for each file and each combination of the other sizes. With too many of those, dots against the work. */
function sweepPlot({ name, type, along, tied, others, problems }) {
  const manyFiles = problems.some((problem) => problem.file !== problems[0].file);
  const fileOf = (problem) => (manyFiles ? problem.file.label : "");
  const lines = groupBy(problems, (problem) => `${fileOf(problem)} ${sizesOf(problem, others)}`.trim());
  const line = lines.size <= COLOURS.length && [...lines.values()].some((members) => members.length > 1);
  const xOf = (problem) => (line ? problem.sizes[along] : quotient(problem.tflops * problem.time_us, 1000));

  const allSeries = [...(line ? lines : groupBy(problems, fileOf))].flatMap(([label, members], index) => {
    const sorted = members.filter(xOf).sort((a, b) => xOf(a) - xOf(b));
    const ours = sorted.map((problem) => ({ x: xOf(problem), y: problem.tflops, hint: hintOf(problem) }));
    const theirs = sorted.map((problem) => ({ x: xOf(problem), y: quotient(problem.tflops, problem.speed) }));
    const colour = colourOf(index);
    return [
      { points: theirs.filter((point) => line && point.y), colour, line, dashed: true },
      { points: ours, colour, line, label },
    ];
  });
  const points = allSeries.flatMap((series) => series.points);
  if (points.length === 0) return null;
  const xTitle = line ? [along, ...tied].join(" = ") : "GFLOP in the problem";
  const xAxis = logAxis(xTitle, points.map(({ x }) => x), line ? 2 : 10);
  return plot(`${name}, ${type}`, xAxis, linearAxis("TFLOP/s", points.map(({ y }) => y)), allSeries);
}
