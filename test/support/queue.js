import { expect } from 'vitest';
import { parse } from 'yaml';
import { json, startCrew, writing } from './crew.js';
import { makeSite, PROJECT } from './site.js';

export const DONE = 'STATUS: DONE\nCommits: none\nTests: node --test passes\nFresh-check: two reviewers found nothing';
export const CLEAN = json({ status: 'clean' });

/** An implementer that adds a module and its test, named after the goal. */
export function feature({ id }) {
  const test = `import assert from 'node:assert';\nimport { name } from '../src/${id}.js';\nassert.equal(name, '${id}');\n`;
  return {
    shell: writing({ [`src/${id}.js`]: `export const name = '${id}';\n`, [`test/${id}.test.js`]: test }),
    say: DONE,
  };
}

/** The files of a queue. `goals` maps an id to `{ entry, front }`: more of its index entry, and of its front matter. */
export function queueFiles(goals, config = 'verify: [node --test]') {
  const entries = Object.entries(goals).map(
    ([id, { status = 'not_started', entry }]) => `  ${id}: {status: ${status}${entry ? `, ${entry}` : ''}}\n`,
  );
  const contracts = Object.entries(goals).map(([id, { front = '', body = `Build ${id}.` }]) => [
    `docs/goals/${id}.md`,
    `---\ntitle: Goal ${id}\n${front}\n---\n\n${body}\n`,
  ]);
  const index = `# The queue.\nconfig:\n${config.replace(/^/gm, '  ')}\ngoals:\n${entries.join('')}`;
  return { 'docs/goals/index.yaml': index, ...Object.fromEntries(contracts) };
}

/** A project with a queue and a crew that, unless `plays` say otherwise, gets every goal right. */
export async function queueSite({ goals = { '001-a': {} }, config, plays, files, ...options } = {}) {
  const site = makeSite({ files: { ...PROJECT, ...queueFiles(goals, config), ...files }, ...options });
  const crew = await startCrew(site, { implement: feature, repair: feature, review: CLEAN, recheck: CLEAN, ...plays });
  return { site, crew };
}

/** An implementer that writes these files. */
export function writes(files, say = DONE) {
  return { shell: writing(files), say };
}

/** A reviewer's rejection. Each finding is important unless it says otherwise. */
export function rejects(...findings) {
  const defaults = { severity: 'important', path: 'src/add.js', line: 1, summary: 'it is wrong' };
  return json({ status: 'reject', findings: findings.map((finding) => ({ ...defaults, ...finding })) });
}

/** A goal's entry in the index on origin. */
export function entryOf(site, id = '001-a', ref = undefined) {
  return parse(site.show('docs/goals/index.yaml', ref)).goals[id];
}

/** The subjects of a goal that passes. */
export function landed(id = '001-a') {
  return [`chore(goals): claim ${id}`, `feat(goal ${id}): ${id.slice(4)}`, `chore(goals): complete ${id}`];
}

/** Runs `bellows tick`, which has to exit 0. */
export async function tick(site, ...args) {
  const result = await site.cli(['tick', ...args]);
  expect(result.exitCode, result.all).toBe(0);
  return result;
}
