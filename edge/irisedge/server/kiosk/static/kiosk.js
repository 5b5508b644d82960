// Keeps the subject's page in step with the service. The service alone decides what is shown.

import { applyLanguage, renderScreen } from "/page/screen.js";
import { pollForever, sendRequest } from "/page/service.js";

const CAPTURE_POLL_INTERVAL_MS = 70;
const IDLE_POLL_INTERVAL_MS = 200;
const DOUBLE_TAP_MS = 600;

const preview = document.getElementById("preview");
const buttons = { start: document.getElementById("start"), cancel: document.getElementById("cancel") };

// Replaced as soon as the service's messages load.
let messages = { screens: { offline: ["This kiosk is not responding", "Please ask the attendant."] } };
let messagesVersion = null;

async function fetchState() {
  const response = await sendRequest("/api/screen");
  if (response.status === 401) return { screen: "locked" };
  if (!response.ok) throw new Error(`/api/screen: status ${response.status}`);
  return response.json();
}

async function updateMessages(version) {
  if (version === messagesVersion) return;
  const response = await sendRequest("/words.json");
  if (!response.ok) throw new Error(`/words.json: status ${response.status}`);
  messages = await response.json();
  messagesVersion = version;
  applyLanguage(messages);
}

async function fetchPreview() {
  const response = await sendRequest("/api/preview");
  return response.status === 200 ? response.blob() : null;
}

function showPreview(jpeg) {
  const previousUrl = preview.src;
  if (jpeg) preview.src = URL.createObjectURL(jpeg);
  else preview.removeAttribute("src");
  preview.hidden = !jpeg;
  URL.revokeObjectURL(previousUrl);
}

async function updatePage() {
  try {
    const state = await fetchState();
    await updateMessages(state.messages_version);
    renderScreen(state, messages);
    const isCapturing = state.screen === "capturing";
    showPreview(isCapturing ? await fetchPreview() : null);
    return isCapturing ? CAPTURE_POLL_INTERVAL_MS : IDLE_POLL_INTERVAL_MS;
  } catch {
    renderScreen({ screen: "offline" }, messages);
    showPreview(null);
    return IDLE_POLL_INTERVAL_MS;
  }
}

function setButtonsDisabled(disabled) {
  for (const button of Object.values(buttons)) button.disabled = disabled;
}

for (const [action, button] of Object.entries(buttons)) {
  button.onclick = () => {
    // Start and Cancel replace each other, so the second tap of a double tap would undo the first.
    setButtonsDisabled(true);
    setTimeout(setButtonsDisabled, DOUBLE_TAP_MS, false);
    // The next state shows the cause of a refusal or of a failed request.
    sendRequest(`/api/screen/${action}`, "POST").catch(() => {});
  };
}

pollForever(updatePage);
