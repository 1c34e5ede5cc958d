import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { parseJson } from '../../src/config/json.ts';
import { configSchema } from '../../src/config/schema.ts';
import { parseIndex } from '../../src/trackers/goals/index-file.ts';
import { startCrew, writing } from '../support/crew.js';
import { CLEAN, DONE } from '../support/queue.js';
import { canSandbox } from '../support/sandbox.js';
import { DIST, makeSite, ROOT } from '../support/site.js';

const PAGES = [
  'README.md',
  'skills/bellows-operator/SKILL.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const read = (page) => readFileSync(join(ROOT, page), 'utf8');

function blocks(page, language) {
  return [...read(page).matchAll(/^```(?<kind>\w+)\n(?<text>[\s\S]*?)^```$/gm)].flatMap(({ groups }) =>
    groups.kind === language ? groups.text : [],
  );
}

function anchorsOf(text) {
  return (text.match(/(?<=^#+ ).*/gm) ?? []).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test.each(PAGES)('every link in %s leads somewhere', (page) => {
  const links = read(page).match(/(?<=\]\(|src=")(?!https:)[^)"]+/g) ?? [];
  const broken = links.filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(read(target)).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test('every command and flag that the manual shows exists', async () => {
  const shown = PAGES.flatMap((page) => [
    ...read(page).matchAll(/(?:`|^)bellows (?<command>[a-z]+)(?<rest>[^`\n]*)/gm),
  ]);
  const flags = new Map();
  for (const { groups } of shown)
    flags.set(groups.command, [...(flags.get(groups.command) ?? []), ...(groups.rest.match(/--[\w-]+/g) ?? [])]);
  expect(flags.size).toBeGreaterThan(15);
  for (const [command, names] of flags) {
    const { stdout } = await execa(process.execPath, [join(DIST, 'cli.js'), 'help', command]);
    for (const name of names) expect(stdout, command).toContain(name);
  }
});

test('every gates.json and queue that the manual shows loads', () => {
  const configs = ['docs/configuration.md', 'docs/gates.md'].flatMap((page) => blocks(page, 'json'));
  expect(configs.map((text) => parseJson(text, 'gates.json', configSchema).deploy.prod.smoke)).toEqual(
    Array(3).fill('scripts/smoke.sh'),
  );
  expect(parseIndex(blocks('docs/goals.md', 'yaml')[0]).entries).toHaveLength(2);
});

test("the README's first command runs the demo", async () => {
  const { stdout } = await execa('sh', ['-c', blocks('README.md', 'sh')[0]], {
    cwd: ROOT,
    env: { TMPDIR: makeSite().folder },
  });
  expect(stdout).toContain('2/3 done');
});

test.skipIf(!canSandbox)('the commands of "Getting started" take an empty repository to a landed goal', async () => {
  const site = makeSite({ remote: false });
  const [bin, cwd] = ['bin', 'empty'].map((name) => join(site.folder, name));
  for (const folder of [bin, cwd]) mkdirSync(folder);
  symlinkSync(join(DIST, 'cli.js'), join(bin, 'bellows'));
  await startCrew(site, {
    implement: { shell: writing({ 'hello.sh': 'echo "Hello, world"\n' }), say: DONE },
    review: CLEAN,
  });
  const env = { ...site.env, HOME: site.home, PATH: `${bin}:${join(ROOT, 'node_modules/.bin')}:${process.env.PATH}` };
  const script = `git init --quiet\n${blocks('docs/getting-started.md', 'sh')[1]}git log --format=%s`;
  const { stdout } = await execa('sh', ['-e', '-c', script], { cwd, env, extendEnv: false });
  expect(stdout).toContain('chore(goals): complete 001-hello');
});
