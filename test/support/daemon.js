import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';

/** Tries `check` until it returns something truthy without throwing, and returns that. */
export function eventually(check) {
  return vi.waitFor(async () => (await check()) || Promise.reject(new Error(`Still not so: ${check}`)), {
    timeout: 90_000,
    interval: 150,
  });
}

/** A command that goes on until it is ended, as it is when the test ends. `output` is what it has printed so far. */
export function keepRunning(site, args) {
  const running = { child: site.cli(args), output: '' };
  for (const stream of [running.child.stdout, running.child.stderr])
    stream.on('data', (chunk) => {
      running.output += chunk;
    });
  onTestFinished(async () => {
    running.child.kill();
    await running.child;
  });
  return running;
}

/** `bellows run` on a free port. */
export async function startDaemon(site, ...args) {
  const running = keepRunning(site, ['run', '--port', '0', ...args]);
  const url = await eventually(() => /^Cockpit: (?<url>.*)\n/m.exec(running.output)?.groups.url);
  const { origin, hash, port } = new URL(url);
  const token = hash.slice(1);

  /** With the token, unless `headers` say otherwise. */
  async function request(path, { method = 'GET', body, headers = { authorization: `Bearer ${token}` } } = {}) {
    const [response] = await once(httpRequest(origin + path, { method, headers, agent: false }).end(body), 'response');
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }
  const state = async () => JSON.parse((await request('/api/state')).body);
  return Object.assign(running, {
    url,
    origin,
    port,
    token,
    request,
    state,
    post: (action, body) => request(`/api/${action}`, { method: 'POST', body: JSON.stringify(body) }),
    /** The state, once no tick runs. */
    idle: () => eventually(() => state().then((snapshot) => snapshot.pulse.nextTickAt && snapshot)),
  });
}

export function stateDirOf(site) {
  const parent = join(site.home, '.local/state/bellows');
  return join(parent, readdirSync(parent)[0]);
}

/** A play that keeps its agent waiting for the model until `release` is called. */
export function held(play) {
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  async function waiting(run) {
    waiting.isReached = true;
    await released;
    return typeof play === 'function' ? play(run) : play;
  }
  return Object.assign(waiting, { release, isReached: false });
}
