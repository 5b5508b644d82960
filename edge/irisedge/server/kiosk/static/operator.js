// The operator's console: totals, health, and the state of the connection.

import { renderAttempts } from "/page/attempts.js";
import { createElement, formatDuration, formatLabel, replaceIfChanged } from "/page/elements.js";
import { getToken, pollForever, sendRequest } from "/page/service.js";

const POLL_INTERVAL_MS = 1000;
const ACTIVITIES = {
  starting: ["Starting up", "unknown"],
  ready: ["Ready", "ok"],
  capturing: ["Capturing", "ok"],
  resting: ["Illuminator resting", "warning"],
  out_of_service: ["Out of service", "fault"],
};
const STATUS_LABELS = { ok: "OK", warning: "Warning", fault: "Fault", unknown: "Unknown" };

const select = (selector) => document.querySelector(selector);

function showStatus(label, status) {
  replaceIfChanged(select("#status"), [label]);
  select("#status").className = `badge ${status}`;
}

function createTile(title, value, ...details) {
  const children = [createElement("h2", {}, title), createElement("strong", {}, value), ...details];
  return createElement("div", { className: "card tile" }, ...children);
}

function createCaption(text) {
  return createElement("p", { className: "muted" }, text);
}

function createBudgetTile(budget) {
  if (!budget) return createTile("Illuminator budget", "–", createCaption("No illuminator is switched"));
  const { remaining_seconds: value, total_seconds: max, wait_seconds: waitSeconds } = budget;
  return createTile(
    "Illuminator budget",
    `${Math.floor(value)} of ${Math.round(max)} s`,
    createElement("progress", { max, value, className: waitSeconds ? "warning" : "ok" }),
    createCaption(waitSeconds ? `Next capture in ${formatDuration(waitSeconds, 0)}` : "Enough for a capture"),
  );
}

function createTiles({ totals, illuminator_budget: budget }) {
  const { captured_count: capturedCount, completed_count: completedCount } = totals;
  return [
    createTile(
      "Success rate",
      completedCount ? `${Math.round((100 * capturedCount) / completedCount)} %` : "–",
      createCaption(`${capturedCount} of ${completedCount} since start-up; ${totals.cancelled_count} cancelled`),
    ),
    createTile(
      "Time to capture",
      formatDuration(totals.median_time_to_capture_seconds),
      createCaption(`Median of those listed; longest ${formatDuration(totals.max_time_to_capture_seconds)}`),
    ),
    createTile("Refused starts", String(totals.refused_count), createCaption("Since start-up")),
    createBudgetTile(budget),
  ];
}

function createCheckItem([name, { status, detail }]) {
  return createElement(
    "li",
    { className: status },
    createElement("strong", {}, formatLabel(name)),
    createElement("span", { className: "badge" }, STATUS_LABELS[status]),
    createCaption(detail),
  );
}

function createFaultItem([name, { detail }]) {
  return createElement("li", {}, createElement("strong", {}, `${formatLabel(name)} fault: `), detail);
}

function renderConsole(state) {
  const checks = Object.entries(state.health);
  const faults = checks.filter(([, check]) => check.status === "fault");
  showStatus(...ACTIVITIES[state.activity]);
  replaceIfChanged(select("#faults"), faults.map(createFaultItem));
  replaceIfChanged(select("#totals"), createTiles(state));
  replaceIfChanged(select("#health ul"), checks.map(createCheckItem));
  renderAttempts(select("#attempts div"), state.attempts);
}

async function updateConsole() {
  try {
    const response = await sendRequest("/api/operator");
    const isUnauthorized = response.status === 401;
    if (isUnauthorized) {
      showStatus("Locked", "warning");
      select("#sign-in-reason").textContent = getToken() ? "This token is wrong" : "The console needs a token";
    } else {
      renderConsole(await response.json());
    }
    select("#sign-in").hidden = !isUnauthorized;
    select("main").hidden = isUnauthorized;
    select("main").classList.remove("stale");
  } catch {
    showStatus("The service is not responding", "fault");
    select("main").classList.add("stale");
  }
  return POLL_INTERVAL_MS;
}

select("#sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = encodeURIComponent(select("#token").value.trim());
  event.target.reset();
  updateConsole();
};

pollForever(updateConsole);
