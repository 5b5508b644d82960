const REQUEST_TIMEOUT_MS = 3000;

// The token arrives in the URL's fragment, which a browser never sends. It is stored for this tab only.
export function getToken() {
  if (location.hash) {
    sessionStorage.token = location.hash.slice(1);
    history.replaceState(null, "", location.pathname);
  }
  return sessionStorage.token;
}

export function sendRequest(path, method = "GET") {
  const headers = { Authorization: `Bearer ${getToken()}` };
  return fetch(path, { method, headers, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
}

// `update` resolves to the delay in milliseconds before its next call, so requests never queue up on a slow client.
export async function pollForever(update) {
  for (;;) {
    const delayMs = await update();
    await new Promise((resolve) => setTimeout(resolve, delayMs));
  }
}
