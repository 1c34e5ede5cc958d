import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { BellowsError, messageOf } from '../errors.ts';
import { assertVacant, cockpitUrl, HOST, publish } from './address.ts';
import type { Daemon } from './daemon.ts';
import { routes } from './routes.ts';

const LAST_ANSWERS_MS = 1000;

/** Serves the cockpit on loopback under a new token, and leaves the address in `file` for as long as it does. */
export async function serve(daemon: Daemon, file: string, wanted: number): Promise<{ url: string; close(): void }> {
  await assertVacant(file);
  const token = randomBytes(32).toString('base64url');
  const server = createServer(getRequestListener(routes(daemon, token).fetch, { overrideGlobalObjects: false }));
  await once(server.listen(wanted, HOST), 'listening').catch((error) => {
    const why = error.code === 'EADDRINUSE' ? 'is in use' : `cannot be opened (${messageOf(error)})`;
    throw new BellowsError(`Port ${wanted} on ${HOST} ${why}. Choose another with --port; --port 0 takes a free one.`);
  });
  // The ticks keep the process alive, so an error from here on ends it.
  server.unref();
  const { port } = server.address() as AddressInfo;
  publish(file, port, token);
  return {
    url: cockpitUrl({ port, token }),
    close() {
      rmSync(file, { force: true });
      server.close();
      setTimeout(() => server.closeAllConnections(), LAST_ANSWERS_MS).unref();
    },
  };
}
