// Requests to the web role. The token is kept in localStorage, because a cookie would go to every port of the host.

const TOKEN_KEY = "nookvox-token";
const SILENT_MS = 12000;

export const setToken = (token) => localStorage.setItem(TOKEN_KEY, token);

/** GET the path, or POST if there is a body. A failure throws an Error with the server's message. */
export async function request(path, body, signal) {
  const token = localStorage.getItem(TOKEN_KEY);
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body, signal }).catch(() => {
    throw Object.assign(new Error("nookvox does not answer. Check that it is running."), { isOutage: true });
  });
  if (response.ok) return response;
  const failure = await response.json().catch(() => null);
  const message = failure?.error?.message ?? `The request failed with status ${response.status}.`;
  throw Object.assign(new Error(message), { isOutage: response.status >= 500 });
}

export const ask = async (path, body) => (await request(path, body)).json();

/** Pass each live message to `handle`, until the stream ends, falls silent or is aborted. EventSource cannot send the token. */
export async function follow(handle, controller) {
  const reader = (await request("page/live", null, controller.signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const timer = setTimeout(() => controller.abort(), SILENT_MS);
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    clearTimeout(timer);
    if (done) return;
    const events = (rest + value).split("\n\n");
    rest = events.pop();
    for (const event of events) handle(JSON.parse(event.slice("data: ".length)));
  }
}
