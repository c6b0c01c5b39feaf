// Requests to the server. Addresses are relative, so each carries the token of the page's own.

// A browser finishes a request after its tab has closed only if the body is under 64 KiB.
const MOST_KEEPALIVE_BYTES = 30_000;

export class RequestError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function respond(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new RequestError("The server does not answer. Is `dotboost label` still running?", 0);
  });
  if (!response.ok) throw new RequestError(await response.text(), response.status);
  return response;
}

export async function get(path) {
  return (await respond(path)).json();
}

export async function send(method, path, message = {}) {
  const body = JSON.stringify(message);
  const headers = { "Content-Type": "application/json" };
  const keepalive = body.length < MOST_KEEPALIVE_BYTES;
  return (await respond(path, { method, headers, body, keepalive })).json();
}

/** An address of the image's pixels, which the caller must revoke. */
export async function pixelsUrl(index) {
  return URL.createObjectURL(await (await respond(`images/${index}/pixels`)).blob());
}
