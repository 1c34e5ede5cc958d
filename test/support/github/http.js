import { createHash } from 'node:crypto';

export class Refusal extends Error {
  constructor(status, message, headers = {}) {
    super(message);
    Object.assign(this, { status, headers });
  }
}

export function found(thing) {
  if (!thing) throw new Refusal(404, 'Not Found');
  return thing;
}

export function checkText({ title = '', body = '' }) {
  if ([...title].length > 256) throw new Refusal(422, 'Validation Failed: title is too long');
  if ([...body].length > 65_536) throw new Refusal(422, 'Validation Failed: body is too long');
}

/**
 * Turns a route's result into `{ status, headers, text }`. An array is paged, and so is `{ list, as }`,
 * which GitHub wraps in an object with a count. `{ raw }` is a reply that is no JSON.
 */
export function respond(result, address, method, requestHeaders) {
  const headers = { 'content-type': 'application/json; charset=utf-8' };
  if (result instanceof Refusal) {
    const text = JSON.stringify({ message: result.message, documentation_url: 'https://docs.github.com/rest' });
    return { status: result.status, headers: { ...headers, ...result.headers }, text };
  }
  if (result.raw) return result.raw;
  if (method !== 'GET') {
    const creates = method === 'POST' && !/\/(?:graphql|\d+\/labels)$/.test(address.pathname);
    return { status: creates ? 201 : 200, headers, text: JSON.stringify(result) };
  }
  const list = Array.isArray(result) ? result : result.list;
  let data = result;
  if (list) {
    const size = Math.min(Number(address.searchParams.get('per_page') ?? 30), 100);
    const page = Number(address.searchParams.get('page') ?? 1);
    const entries = list.slice((page - 1) * size, page * size);
    data = result.as ? { total_count: list.length, [result.as]: entries } : entries;
    const next = new URL(address);
    next.searchParams.set('page', page + 1);
    if (page * size < list.length) headers.link = `<${next}>; rel="next"`;
  }
  const text = JSON.stringify(data);
  const etag = `W/"${createHash('sha256').update(text).digest('hex')}"`;
  if (requestHeaders['if-none-match'] === etag) return { status: 304, headers: { etag }, text: '' };
  return { status: 200, headers: { ...headers, etag }, text };
}
