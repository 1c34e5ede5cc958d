import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import { onTestFinished } from 'vitest';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];
const FLAGS = ['--disable-gpu', '--disable-quic'];

/** The browser on PATH. Tests that need one use `test.skipIf(!chromium)`. */
export const chromium = NAMES.flatMap((name) =>
  (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name)),
).find(isExecutable);

if (!chromium) process.stderr.write('Chromium is not on PATH, so the tests that need a browser are skipped.\n');

/**
 * A page in a browser that is closed when the test ends. `errors` collects console errors and uncaught exceptions,
 * and `outside` the address of every request that would have left this machine; none of those is sent.
 */
export async function openPage({ colorScheme = 'light', viewport = { width: 1280, height: 800 }, ...options } = {}) {
  const playwright = await import('playwright-core');
  const browser = await playwright.chromium.launch({ executablePath: chromium, args: FLAGS });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ colorScheme, viewport, ...options });
  const errors = [];
  const outside = [];
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  page.on('pageerror', (error) => errors.push(error.message));
  await page.context().route(isOutside, (route) => {
    outside.push(route.request().url());
    return route.abort();
  });
  return { page, errors, outside };
}

function isOutside({ hostname }) {
  return !['', '127.0.0.1', 'localhost', '[::1]'].includes(hostname);
}

function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
