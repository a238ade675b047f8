// What the results mean: speeds, matches between files, sweeps and ceilings. Nothing here touches the page.
//
// A file is {path, device, on_gpu, complete, versions, problems}, and a problem {name, status, reason, solution, error,
// operation, contraction, sizes, types}. One that passed on a GPU may also have time_us, tflops, gb_per_s, baseline and
// baseline_us.

/** From the makers' data sheets, without sparsity. */
const HOPPER_TFLOPS = {
  f16: 989, bf16: 989, tf32: 495, e4m3: 1979, e5m2: 1979, i8: 1979, f32: 67, f64: 67, c64: 67, c128: 67,
};
const DATA_SHEETS = new Map([
  ["NVIDIA H100 80GB HBM3", { gb_per_s: 3350, tflops: HOPPER_TFLOPS }],
  ["NVIDIA H200", { gb_per_s: 4800, tflops: HOPPER_TFLOPS }],
]);

const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const distinct = (values) => [...new Set(values)];
const geometricMean = (values) => Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);

/** Null unless it can go on a logarithmic axis. */
function quotient(dividend, divisor) {
  const value = dividend / divisor;
  return value > 0 && value < Infinity ? value : null;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** The problems of all the files. Those after the first file have `before`: their namesake in it, if there is one. */
function problemsOf(files) {
  const baseName = (file) => file.path.split("/").pop();
  const labels = [files.map(baseName), files.map((file) => file.path), files.map((file, i) => `${i + 1}: ${file.path}`)]
    .find((choice) => distinct(choice).length === files.length);
  const firstByName = groupBy(files[0].problems, (problem) => problem.name);
  files.forEach((file, i) => {
    file.label = labels[i];
    for (const [name, namesakes] of groupBy(file.problems, (problem) => problem.name)) {
      namesakes.forEach((problem, turn) => {
        problem.file = file;
        const multiplied = problem.types.a?.startsWith("packed") ? problem.types.b : problem.types.a;
        problem.type = problem.types.compute || multiplied || "";
        problem.speed = quotient(problem.baseline_us, problem.time_us);
        problem.before = i > 0 ? firstByName.get(name)?.[turn] : undefined;
        problem.change = quotient(problem.before?.time_us, problem.time_us);
      });
    }
  });
  return files.flatMap((file) => file.problems);
}

const sizesOf = (problem, indices = Object.keys(problem.sizes)) =>
  indices.map((index) => `${index}=${problem.sizes[index]}`).join(" ");

const shapeOf = (problem) =>
  `${problem.contraction} ${sizesOf(problem)}${problem.operation ? ` (${problem.operation})` : ""}`;

/**
 * Problems named like "decode/n=16,k=2048" that share their stem, contraction and type, and differ in size. A sweep
 * runs `along` the index with the most values; the `tied` ones equal it, and the `others` vary by themselves.
 */
function sweepsOf(problems) {
  const stemOf = (problem) => /^(.*)\/[^/=]+=\d[^/]*$/s.exec(problem.name)?.[1];
  const swept = problems.filter((problem) => problem.tflops && stemOf(problem) !== undefined);
  const groups = groupBy(swept, (problem) => JSON.stringify([stemOf(problem), problem.contraction, problem.type]));
  return [...groups.values()].flatMap((members) => {
    const values = (index) => distinct(members.map((problem) => problem.sizes[index])).length;
    const [along, ...rest] = Object.keys(members[0].sizes)
      .filter((index) => values(index) > 1)
      .sort((a, b) => values(b) - values(a));
    const tied = rest.filter((index) => members.every(({ sizes }) => sizes[index] === sizes[along]));
    const others = rest.filter((index) => !tied.includes(index));
    return along ? [{ name: stemOf(members[0]), type: members[0].type, along, tied, others, problems: members }] : [];
  });
}

/** Of one device: its data sheet's, or else the best that these problems reached. */
function ceilingsOf(problems) {
  const sheet = DATA_SHEETS.get(problems[0].file.device);
  const byType = [...groupBy(problems, (problem) => problem.type)];
  const published = byType.every(([type]) => sheet?.tflops[type] > 0);
  const peak = (type, members) => (published ? sheet.tflops[type] : most(members.map((problem) => problem.tflops)));
  return {
    published,
    gb_per_s: published ? sheet.gb_per_s : most(problems.map((problem) => problem.gb_per_s)),
    types: byType.map(([type, members]) => ({ type, tflops: peak(type, members) })),
  };
}
