import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const REFUSALS = {
  400: 'invalid_payload',
  403: 'action_prohibited',
  404: 'channel_not_found',
  410: 'channel_is_archived',
  429: 'rate_limited',
  500: 'rollup_error',
};

/** An incoming webhook on loopback. `messages` holds each delivered text, and `payloads` each delivered body. */
export async function startSlack() {
  const messages = [];
  const payloads = [];
  let failure = { times: 0 };

  const server = createServer(async (request, response) => {
    const payload = await json(request).catch(() => undefined);
    if (failure.times > 0) {
      failure.times -= 1;
      if (failure.status === 'hang') return;
      const headers = failure.status === 429 ? { 'retry-after': failure.retryAfter } : {};
      return response.writeHead(failure.status, headers).end(REFUSALS[failure.status]);
    }
    if (!payload?.text || payload.blocks?.some(({ text }) => !text.text || text.text.length > 3000)) {
      return response.writeHead(400).end(REFUSALS[400]);
    }
    messages.push(payload.text);
    payloads.push(payload);
    response.end('ok');
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  return {
    url: `http://127.0.0.1:${server.address().port}/services/T0/B0/made-up-path`,
    messages,
    payloads,
    /** Answers with this status, or never for 'hang'. With no status, it works again. */
    fail(status, { times = Number.POSITIVE_INFINITY, retryAfter = 0 } = {}) {
      failure = { status, retryAfter, times: status ? times : 0 };
    },
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
