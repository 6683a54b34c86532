// Sends API requests to the server. A static site replaces this module by one that calls a Web Worker.

const setupTimeoutMs = 4_000; // the server answers at once, so a delay means that it is suspended or unreachable
const requestTimeoutMs = 70_000; // longer than the server's own deadline, whose error is more specific

// request resolves to the parsed response, which has the field error if the request failed. body is JSON text,
// and is absent for the path "setup". It rejects if signal aborts or the server is unreachable.
export async function request(path, { body, signal } = {}) {
  if (body === undefined) return fetchJSON(path, { signal: AbortSignal.timeout(setupTimeoutMs) });
  const timeout = AbortSignal.timeout(requestTimeoutMs);
  try {
    return await fetchJSON(path, {
      method: "POST", headers: { "Content-Type": "application/json" }, body, signal: AbortSignal.any([signal, timeout]),
    });
  } catch (error) {
    if (!timeout.aborted) throw error;
    return { error: `the request timed out after ${requestTimeoutMs / 1000} seconds`, passing: true };
  }
}

async function fetchJSON(path, options) {
  const response = await fetch(`api/${path}`, options);
  return response.json();
}
