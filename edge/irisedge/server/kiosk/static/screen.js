// Renders a screen state, as /api/screen reports it, in the language of `messages`.

const INSTRUCTION_ICONS = {
  left: "arrow",
  right: "arrow",
  up: "arrow",
  down: "arrow",
  closer: "closer",
  back: "back",
  open_wide: "wide",
  hold_still: "pause",
  glare: "glasses",
  upright: "person",
};
const SCREEN_ICONS = {
  starting: "clock",
  resting: "clock",
  ready: "eye",
  waiting: "eye",
  capturing: "eye",
  partial: "eye",
  below_threshold: "eye",
  no_eye: "eye",
  subject_changed: "person",
  captured: "check",
  cancelled: "cross",
};
const RETRY_SCREENS = ["partial", "below_threshold", "no_eye", "subject_changed"];
const RIGHT_TO_LEFT_SCRIPTS = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Thaana}\p{sc=Syriac}\p{sc=Nko}\p{sc=Adlam}]/u;
const MIN_TEXT_SCALE = 0.4;
const TEXT_SCALE_STEP = 0.92;

const select = (selector) => document.querySelector(selector);
let fittedLayout = "";

export function applyLanguage(messages) {
  document.title = messages.title;
  document.documentElement.lang = messages.language;
  document.documentElement.dir = RIGHT_TO_LEFT_SCRIPTS.test(JSON.stringify(messages.screens)) ? "rtl" : "ltr";
  select("#preview").alt = messages.preview;
}

export function renderScreen(state, messages) {
  document.body.dataset.screen = state.screen;
  select("#screen-icon use").setAttribute("href", `#${SCREEN_ICONS[state.screen] ?? "warning"}`);
  renderMessage(state, messages);
  renderButtons(state, messages);
  select("#eyes").replaceChildren(...listSides(state).map((side) => createProgressItem(side, state, messages)));
  fitMessage();
}

function renderMessage(state, messages) {
  const isCapturing = state.screen === "capturing";
  const instruction = isCapturing ? (state.progress.instruction ?? "look_at_camera") : state.remedy;
  const [headline, detail] = isCapturing ? [] : messages.screens[state.screen];
  // The detail line of `below_threshold` is general advice, which a specific remedy replaces.
  const hasDetail = !(state.screen === "below_threshold" && instruction);
  const awaitsCaller = state.awaits_caller && RETRY_SCREENS.includes(state.screen);
  setText("#headline", headline);
  setText("#detail", hasDetail ? detail : "");
  setText("#instruction span", messages.instructions?.[instruction]);
  setText("#next-step", awaitsCaller ? messages.screens.waiting[1] : "");
  setText("#countdown", state.wait_seconds ? formatCountdown(state.wait_seconds) : "");
  select("#instruction").hidden = !instruction;
  select("#instruction").dataset.code = instruction ?? "";
  select("#instruction use").setAttribute("href", `#${INSTRUCTION_ICONS[instruction] ?? "eye"}`);
}

function renderButtons(state, messages) {
  const isRetry = RETRY_SCREENS.includes(state.screen) || state.screen === "failed";
  select("#start").hidden = !state.can_start;
  select("#cancel").hidden = state.screen !== "capturing";
  setText("#start", messages.buttons?.[isRetry ? "retry" : "start"]);
  setText("#cancel span", messages.buttons?.cancel);
}

function listSides(state) {
  if (state.screen !== "capturing") return [];
  const seenSides = Object.keys(state.progress.best).sort();
  return state.requested_sides ?? (seenSides.length ? seenSides : ["unknown"]);
}

function createProgressItem(side, state, messages) {
  const item = select("#eye-progress").content.firstChild.cloneNode(true);
  const [name, status, bar] = item.children;
  const best = state.progress.best[side];
  if (!best) {
    item.className = "waiting";
    bar.value = 0;
  } else if (best.acceptable) {
    item.className = "done";
    bar.value = 100;
  } else {
    item.className = "working";
    bar.value = 15 + 0.7 * best.score; // neither empty nor full
  }
  name.textContent = messages.eyes[side];
  status.textContent = messages.progress[item.className];
  return item;
}

function formatCountdown(seconds) {
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

// A screen reader would announce unchanged text again.
function setText(selector, text = "") {
  const element = select(selector);
  if (element.textContent !== text) element.textContent = text;
}

// Shrinks the text until it fits. Words are broken only if they do not fit at the smallest size.
function fitMessage() {
  const message = select("#message");
  const layout = [message.innerText, message.clientWidth, message.clientHeight].join();
  if (layout === fittedLayout) return;
  fittedLayout = layout;
  const overflows = () => message.scrollWidth > message.clientWidth || message.scrollHeight > message.clientHeight;
  message.style.overflowWrap = "normal";
  for (let scale = 1; scale >= MIN_TEXT_SCALE; scale *= TEXT_SCALE_STEP) {
    message.style.fontSize = `${scale}em`;
    if (!overflows()) return;
  }
  message.style.overflowWrap = "anywhere";
}
