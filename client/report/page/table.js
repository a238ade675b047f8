// A table that sorts by any column.

const byText = new Intl.Collator(undefined, { numeric: true }).compare;

/** A column is {title, value, show, kind}: `value` gives what to sort by, and `show` the cell if that differs. */
function sortableTable(allColumns, rows) {
  const isBlank = (value) => value == null || value === "";
  const columns = allColumns.filter((column) => rows.some((row) => !isBlank(column.value(row))));
  const cell = ({ value, show = value, kind = "" }, row) => html("td", { class: kind }, show(row));
  const line = (row) => html("tr", {}, columns.map((column) => cell(column, row)));
  const [body, footer] = [html("tbody", {}), html("div", {})];

  function draw(ordered) {
    body.replaceChildren();
    footer.replaceChildren(appendInBatches(body, ordered, 500, line));
  }

  function sortBy({ value, kind }, heading) {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = kind === "number" ? (a, b) => a - b : byText;
    const filled = rows.filter((row) => !isBlank(value(row))).sort((a, b) => sign * compare(value(a), value(b)));
    draw([...filled, ...rows.filter((row) => isBlank(value(row)))]);
  }

  const headings = columns.map((column) => {
    const heading = html("th", { class: column.kind === "number" ? "number" : "" }, html("button", {}, column.title));
    heading.onclick = () => sortBy(column, heading);
    return heading;
  });
  draw(rows);
  const head = html("thead", {}, html("tr", {}, headings));
  return [html("div", { class: "scrolls" }, html("table", {}, head, body)), footer];
}

const numberColumn = (title, value, write = figure) =>
  ({ title, value, kind: "number", show: (row) => write(value(row)) });

const statusColumn = (title, problemOf) => ({
  title,
  kind: "word",
  value: (row) => problemOf(row).status,
  show: (row) => html("span", { class: problemOf(row).status }, problemOf(row).status),
});
