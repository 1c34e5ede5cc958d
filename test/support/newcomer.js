import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { startGitHub } from './github.js';
import { startLinear } from './linear.js';
import { makeSite } from './site.js';

export const WORKFLOW = '.github/workflows/bellows.yml';
/** What `init` names depends on where this checkout came from. */
export const USES_BELLOWS = /(?<=- uses: )(?!actions\/).*/;

/** A site that has never seen Bellows. */
export function newSite(options) {
  const site = makeSite(options);
  site.push({ 'gates.json': null });
  return site;
}

/** A file of the person's checkout, if it is there. */
export function read(site, path) {
  const file = join(site.checkout, path);
  return existsSync(file) ? readFileSync(file, 'utf8') : undefined;
}

/** Pipes `text` into a running command, and ends its input. */
export function typing(child, text) {
  child.stdin.end(text);
  return child;
}

export async function withLinear(site, options) {
  const linear = await startLinear(options);
  onTestFinished(() => linear.stop());
  Object.assign(site.env, linear.env);
  return linear;
}

export async function withGitHub(site, options) {
  const github = await startGitHub({ origin: site.origin, ...options });
  onTestFinished(() => github.stop());
  Object.assign(site.env, github.env);
  return github;
}
