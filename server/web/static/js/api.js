// Calls the server's HTTP API. The types in `v1` are derived from the proto files.

import {askForKey, currentKey} from './key.js';

/** @typedef {keyof v1.Methods} Method */

export class ApiError extends Error {
  /** @param {{code: string, message: string}} error */
  constructor({code, message}) {
    super(message);
    this.code = code;
  }
}

function unreachable() {
  return new ApiError({
    code: 'UNAVAILABLE',
    message: 'The server cannot be reached. Check that it is running.',
  });
}

/**
 * Like JSON.parse, but an integer that a number would round becomes a string of its digits.
 * @param {string} text
 */
function parseExactly(text) {
  if (!/[:,[]-?\d{16}/.test(text)) return JSON.parse(text);
  const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.e+-]*/g;
  return JSON.parse(text.replace(stringOrNumber,
    (token) => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token));
}

/**
 * @param {Method} method
 * @param {object} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<Response>} One that succeeded.
 */
async function post(method, request, signal) {
  const key = currentKey();
  const headers = new Headers({'Content-Type': 'application/json'});
  if (key) headers.set('Authorization', `Bearer ${key}`);
  const body = JSON.stringify(request);
  const response = await fetch(`v1/${method}`, {method: 'POST', headers, body, signal})
    .catch(() => Promise.reject(unreachable()));
  if (response.ok) return response;
  // A proxy's own error page is not JSON.
  const {error} = await response.json().catch(() => Promise.reject(unreachable()));
  if (response.status === 401 && (currentKey() !== key || await askForKey(key !== null))) {
    return post(method, request, signal);
  }
  throw new ApiError(error);
}

/**
 * @template {Method} M
 * @param {M} method
 * @param {Sparse<v1.Methods[M]['request']>} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<v1.Methods[M]['reply']>}
 */
export async function call(method, request, signal) {
  const response = await post(method, request, signal);
  return parseExactly(await response.text());
}

/**
 * Yields a job as it changes, until it has ended.
 * @param {v1.Job} job
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<v1.Job>}
 */
export async function* watchJob({collection, id}, signal) {
  const response = await post('WatchJob', {collection, id}, signal);
  const body = /** @type {ReadableStream} */ (response.body);
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = '';
  for (;;) {
    const {value, done} = await reader.read().catch(() => Promise.reject(unreachable()));
    if (done) return;
    const lines = (unfinished + value).split('\n');
    unfinished = lines.pop() ?? '';
    for (const message of lines.map((line) => JSON.parse(line))) {
      // A job has a field `error` too, which is a string.
      if (message.error.code) throw new ApiError(message.error);
      yield message;
    }
  }
}

/**
 * Every page of a listing.
 * @template {'ListCollections' | 'ListModels'} M
 * @param {M} method
 * @param {Sparse<v1.Methods[M]['request']>} request
 * @param {AbortSignal} signal
 * @returns {Promise<v1.Methods[M]['reply'][]>}
 */
export async function allPages(method, request, signal) {
  const pages = [];
  let token = '';
  do {
    const page = await call(method, {...request, page_token: token}, signal);
    pages.push(page);
    token = page.next_page_token;
  } while (token);
  return pages;
}
