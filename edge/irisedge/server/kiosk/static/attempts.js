// The console's list of attempts. Each expands to the metrics of its eyes and the figures of the whole capture.

import { createElement, formatDuration, formatLabel } from "/page/elements.js";

const OUTCOME_STATUSES = { captured: "ok", cancelled: "unknown", failed: "fault" };
const TRIGGER_LABELS = { api: "API", screen: "Screen", button: "Button" };
const TIME_FORMAT = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
});

// Rows that are already listed stay in the document, so that they keep their focus and stay expanded.
export function renderAttempts(container, attempts) {
  const keys = attempts.map((attempt) => attempt.time);
  const rows = new Map([...container.children].map((row) => [row.dataset.key, row]));
  for (const [key, row] of rows) {
    if (!keys.includes(key)) row.remove();
  }
  const newAttempts = attempts.filter((attempt) => !rows.has(attempt.time));
  container.prepend(...newAttempts.map(createRow));
}

function createRow(attempt) {
  const repetitions = attempt.count > 1 ? ` ×${attempt.count}` : "";
  const status = OUTCOME_STATUSES[attempt.outcome] ?? "warning";
  const summary = createElement(
    attempt.figures ? "summary" : "div",
    { className: "summary" },
    createElement("time", { dateTime: attempt.time }, TIME_FORMAT.format(new Date(attempt.time))),
    createElement("span", { className: `badge ${status}` }, formatLabel(attempt.outcome) + repetitions),
    createElement(
      "span",
      { className: "explanation" },
      createElement("span", {}, attempt.cause),
      createElement("span", { className: "muted" }, attempt.remedy ?? ""),
    ),
    createElement("span", { className: "muted" }, TRIGGER_LABELS[attempt.trigger]),
  );
  const row = createElement(attempt.figures ? "details" : "div", { className: "attempt" }, summary);
  if (attempt.figures) {
    const eyeTables = attempt.eyes.map((eye) => createEyeTable(eye, attempt.is_stored));
    row.append(createElement("div", { className: "tables" }, ...eyeTables, ...createFigureTables(attempt.figures)));
  }
  row.dataset.key = attempt.time;
  return row;
}

function createTable(caption, headings, rows) {
  const table = createElement("table", {}, createElement("caption", {}, caption));
  if (headings.length) {
    const headingRow = table.createTHead().insertRow();
    headingRow.append(...headings.map((heading) => createElement("th", { scope: "col" }, heading)));
  }
  table.createTBody().append(...rows);
  return table;
}

function createTableRow(label, ...values) {
  const cells = values.map((value) => createElement("td", {}, value));
  return createElement("tr", {}, createElement("th", { scope: "row" }, label), ...cells);
}

function formatLimits({ minimum, maximum }) {
  if (minimum !== null && maximum !== null) return `${minimum} to ${maximum}`;
  if (minimum !== null) return `≥ ${minimum}`;
  if (maximum !== null) return `≤ ${maximum}`;
  return "";
}

function createEyeTable(eye, isStored) {
  const rows = eye.metrics.map((metric) => {
    const value = `${metric.failed ? "✗ " : ""}${metric.value.toFixed(1)}`;
    const row = createTableRow(metric.label, value, formatLimits(metric));
    row.classList.toggle("fault", metric.failed);
    return row;
  });
  const name = eye.side === "unknown" ? "Eye" : `${formatLabel(eye.side)} eye`;
  const verdict = eye.acceptable ? "acceptable" : "below threshold";
  const caption = `${name}: score ${eye.score}, ${verdict}${isStored ? ", stored" : ""}`;
  return createTable(caption, ["Metric", "Value", "Limit"], rows);
}

function createFigureTables(figures) {
  const formatFraction = (count) => `${count} (${Math.round((100 * count) / figures.frame_count)} %)`;
  const captureRows = [
    createTableRow("Duration", formatDuration(figures.duration_seconds)),
    createTableRow("Time to capture", formatDuration(figures.time_to_capture_seconds)),
    createTableRow("Frames", String(figures.frame_count)),
    createTableRow("Frames per second", (figures.frame_count / figures.duration_seconds).toFixed(1)),
    createTableRow("Accepted by the gate", formatFraction(figures.accepted_count)),
    createTableRow("Dropped", String(figures.dropped_count)),
    ...Object.entries(figures.mean_stage_us).map(([stage, durationUs]) =>
      createTableRow(`${formatLabel(stage)} stage, mean`, `${(durationUs / 1000).toFixed(2)} ms`),
    ),
  ];
  const guidanceRows = Object.entries(figures.instruction_frame_counts).map(([text, count]) =>
    createTableRow(text, formatFraction(count)),
  );
  const tables = [createTable("Whole capture", [], captureRows)];
  if (guidanceRows.length) tables.push(createTable("Guidance", ["Instruction", "Frames"], guidanceRows));
  return tables;
}
