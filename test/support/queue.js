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
