// The sections of the page, drawn afresh whenever the filter changes.

const section = (title, about, ...content) => html("section", {}, html("h2", {}, title), html("p", {}, about), content);
const notice = (text) => html("p", { class: "notice" }, text);

const meanAndRange = (speeds) =>
  `Geometric mean ${times(geometricMean(speeds))} over ${speeds.length}, ` +
  `from ${times(least(speeds))} to ${times(most(speeds))}.`;

function card(file, problems) {
  const speeds = problems.map((problem) => problem.speed).filter(Boolean);
  const baselines = distinct(problems.map((problem) => problem.speed && problem.baseline).filter(Boolean));
  const count = (status) => {
    const members = problems.filter((problem) => problem.status === status).length;
    return html("span", { class: members ? status : "" }, `${members} ${status}`);
  };
  const versions = Object.entries(file.versions).map(([name, text]) =>
    text.toLowerCase().includes(name.toLowerCase()) ? text : `${name} ${text}`);
  return html("div", { class: "card" },
    html("h3", {}, file.label),
    speeds.length > 0 && [
      html("p", {}, html("strong", {}, times(geometricMean(speeds))), ` ${baselines.join(", ") || "the baseline"}`),
      html("p", {}, `geometric mean of ${speeds.length}; minimum ${times(least(speeds))}`),
    ],
    html("p", {}, count("passed"), ", ", count("failed"), ", ", count("skipped")),
    html("small", {}, [file.device, ...versions].filter(Boolean).join("; ")));
}

function noticesOf(file) {
  const has = (key) => file.problems.some((problem) => problem[key]);
  return [
    !file.on_gpu && "ran on the host device, which emulates a GPU: its results were validated and have no times.",
    file.on_gpu && !has("time_us") && "has no times.",
    has("time_us") && !has("speed") && "has no baseline; 'gemmsmith run --baseline' times one.",
    !file.complete && "is from a run that ended early.",
  ].map((text) => text && notice(`${file.label} ${text}`));
}

function comparison(first, second, problems) {
  const pairs = problems.filter((problem) => problem.before);
  if (pairs.length === 0) return null;
  const timed = pairs.filter((problem) => problem.change);
  const alone = (file) => file.problems.length - second.problems.filter((problem) => problem.before).length;
  const unlike = pairs.filter((pair) => shapeOf(pair) !== shapeOf(pair.before) || pair.type !== pair.before.type);
  const bars = timed.map((problem) => ({
    label: problem.name,
    speed: problem.change,
    hint: `${figure(problem.before.time_us)} \u00b5s, then ${figure(problem.time_us)} \u00b5s`,
  }));
  const columns = [
    { title: "Problem", value: (problem) => problem.name },
    statusColumn("Before", (problem) => problem.before),
    statusColumn("After", (problem) => problem),
    numberColumn("Before \u00b5s", (problem) => problem.before.time_us),
    numberColumn("After \u00b5s", (problem) => problem.time_us),
    numberColumn("Speed", (problem) => problem.change, times),
    {
      title: "Solution, if changed",
      kind: "code",
      value: ({ before, solution }) => (before.solution === solution ? "" : `${before.solution} \u2192 ${solution}`),
    },
  ];
  const about = timed.length
    ? `Above 1, ${second.label} is faster. ${meanAndRange(timed.map((problem) => problem.change))}`
    : "No problem has a time in both.";
  return section(`${second.label} against ${first.label}`, about,
    alone(first) + alone(second) > 0 &&
      notice(`Left out: ${alone(first)} only in ${first.label}, and ${alone(second)} only in ${second.label}.`),
    unlike.length > 0 && notice(`Same name, but another contraction, size or type: ${unlike.length} of these.`),
    timed.length > 0 && speedBars(bars),
    html("details", timed.length ? {} : { open: "" },
      html("summary", {}, "As a table"), sortableTable(columns, pairs)));
}

function againstBaseline(file, problems) {
  const bars = problems.filter((problem) => problem.speed).map((problem) => ({
    label: problem.name,
    speed: problem.speed,
    hint: `${figure(problem.time_us)} \u00b5s; ${problem.baseline} ${figure(problem.baseline_us)} \u00b5s`,
  }));
  return bars.length > 0 && section(`Speed against the baseline: ${file.label}`,
    `The baseline's time over ours, slowest first. ${meanAndRange(bars.map((bar) => bar.speed))}`, speedBars(bars));
}

function rooflines(problems) {
  const byDevice = groupBy(problems.filter(intensityOf), (problem) => problem.file.device);
  return byDevice.size > 0 && section("Roofline",
    "Under the slope memory is the limit, and under the flat, arithmetic. Each distinct byte counts once and every " +
    "operation counts, so a problem whose repeated work is done only once can pass the roof.",
    [...byDevice.values()].map(roofline));
}

function sweeps(problems) {
  const [found, plots] = [sweepsOf(problems), html("div", { class: "plots" })];
  return found.length > 0 && section("Speed against size", "Dashed lines are the baseline.",
    plots, appendInBatches(plots, found, 12, sweepPlot));
}

function problemTable(problems, manyFiles) {
  const breakable = (text) => text.split(/(?<=,)/).map((part) => [part, html("wbr", {})]);
  const withNote = (text, note) => [text, html("small", {}, note)];
  const columns = [
    { title: "Problem", value: ({ name }) => name, show: (problem) => withNote(problem.name, shapeOf(problem)) },
    { title: "File", kind: "word", value: ({ file }) => (manyFiles ? file.label : "") },
    { title: "Type", kind: "word", value: ({ type }) => type },
    statusColumn("Status", (problem) => problem),
    numberColumn("Error", ({ error }) => error),
    numberColumn("Time \u00b5s", ({ time_us }) => time_us),
    numberColumn("TFLOP/s", ({ tflops }) => tflops),
    numberColumn("GB/s", ({ gb_per_s }) => gb_per_s),
    {
      ...numberColumn("Baseline \u00b5s", ({ baseline_us }) => baseline_us),
      show: ({ baseline_us, baseline }) => withNote(figure(baseline_us), baseline),
    },
    numberColumn("Speed", ({ speed }) => speed, times),
    {
      title: "Solution",
      kind: "code",
      value: ({ solution, reason }) => solution || reason,
      show: ({ solution, reason, status }) => [breakable(solution), html("div", { class: status }, reason)],
    },
  ];
  return section("Problems", "Click a heading to sort. Errors are fractions of their bounds: at most 1 to pass.",
    problems.length ? sortableTable(columns, problems) : notice("There are none to show."));
}

function drawPage(files, problems) {
  const byFile = groupBy(problems, (problem) => problem.file);
  const eachFile = (draw, among = files) => among.map((file) => draw(file, byFile.get(file) ?? []));
  const unrelated = files.length === 2 && !files[1].problems.some((problem) => problem.before);
  const main = document.querySelector("main");
  main.replaceChildren();
  fill(main, {}, [
    html("div", { class: "cards" }, eachFile(card)),
    files.map(noticesOf),
    unrelated && notice("The two files have no problem's name in common, so there is nothing to compare."),
    eachFile((file, members) => comparison(files[0], file, members), files.slice(1)),
    eachFile(againstBaseline),
    rooflines(problems),
    sweeps(problems),
    problemTable(problems, files.length > 1),
  ]);
}

const allFiles = JSON.parse(document.getElementById("results").textContent);
const allProblems = problemsOf(allFiles);
const filter = document.getElementById("filter");
filter.oninput = () => {
  const words = filter.value.toLowerCase().split(/\s+/);
  drawPage(allFiles, allProblems.filter(({ name, type, status, solution, file }) => {
    const text = [name, type, status, solution, file.label].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  }));
};
filter.oninput();
