import { expect, test } from 'vitest';
import { entryOf, landed, queueFiles, queueSite, tick } from '../support/queue.js';

const INDEX = 'docs/goals/index.yaml';
const GOAL = 'docs/goals/001-a.md';
const index = (...ids) => ({ [INDEX]: `goals:\n${ids.map((id) => `  ${id}: {status: not_started}\n`).join('')}` });
const gates = (text) => ({ 'gates.json': text });
const NO_KEYS = { ANTHROPIC_API_KEY: '', OPENAI_API_KEY: '' };

function expectUntouched(site, crew) {
  expect([crew.runs, site.refs(), site.subjects()]).toEqual([[], ['refs/heads/main'], []]);
}

test.each([
  [
    'broken YAML',
    { files: { [INDEX]: 'goals:\n  001-a: {status: [\n' } },
    /^docs\/goals\/index.yaml:3: not valid YAML.*Check/,
  ],
  ['a duplicate id', { files: index('001-a', '001-a') }, /index.yaml:3: duplicate id 001-a: line 2 .*rename/],
  ['an id that is a path', { files: index('../../x') }, /index.yaml:2: "..\/..\/x" cannot be a goal's id.*Use/],
  ['an id that starts with a dash', { files: index('--force') }, /index.yaml:2: "--force" cannot be a goal's id/],
  ['a base that is an option', { config: 'base: --upload-pack=x' }, /index.yaml:3: base .* is not a branch name/],
  ['an index past its limit', { files: { [INDEX]: '#'.repeat(2_000_001) } }, /index.yaml:1: .*limit of 2000000/],
  ['an index in UTF-16', { files: { [INDEX]: [...'goals:\n'].join('\0') } }, /index.yaml:1: .*Save it as UTF-8/],
  ['an empty index', { files: { [INDEX]: '\n' } }, /index.yaml:1: the file is empty/],
  ['an empty config', { files: gates('') }, /^gates.json is empty/],
  ['a broken archive', { files: { 'docs/goals/archive.yaml': 'goals: [' } }, /archive.yaml:1: not valid YAML/],
  ['broken JSON', { files: gates('{\n  "verify": ["a" "b"]\n}') }, /^gates.json:2:18: not valid JSON.*comma/],
  ['an unknown key', { files: gates('{\n  "budget": {}\n}') }, /^gates.json:2:3: budget .*Did you mean "budgets"/],
  ['an unknown role', { gates: { roles: { reviwer: {} } } }, /^gates.json:3:5: .*Did you mean "reviewer"/],
  ['a config past its limit', { files: gates(' '.repeat(1_000_001)) }, /^gates.json .*limit of 1000000/],
  ['a config in UTF-16', { files: gates([...'{}'].join('\0')) }, /^gates.json.*Save it as UTF-8/],
  ['a missing config', { args: ['--gates', 'gate.json'] }, /^gate.json does not exist/],
  ['a missing prompts folder', { args: ['--prompts', 'promts'] }, /folder promts is missing/],
  ['an unknown placeholder', { files: { 'prompts/review.md': '\n{{ISSUE}}' } }, /^prompts\/review.md:2: unknown/],
  ['a prompt past its limit', { files: { 'prompts/review.md': 'x'.repeat(200_001) } }, /review.md .*limit of 200000/],
  ['a key in sandbox.env', { gates: { sandbox: { env: ['GITHUB_TOKEN'] } } }, /never hands to an agent/],
  ['an unknown goal', { args: ['--issue', '007'] }, /no item "007"\. `bellows status`/],
  ['a time limit that is no number', { env: { AGENT_TIMEOUT_MIN: '45m' } }, /^AGENT_TIMEOUT_MIN is "45m"/],
  ['no key', { env: NO_KEYS, code: 1 }, /Set ANTHROPIC_API_KEY, or run `claude setup-token`/],
])(
  '%s: one message, and nothing is paid for or written',
  async (_, { args = [], env, code = 2, ...setting }, message) => {
    const { site, crew } = await queueSite(setting);
    const { exitCode, stderr } = await site.cli(['tick', ...args], env);
    expect(stderr.split('\n')).toEqual([expect.stringMatching(/^error: /)]);
    expect(stderr.slice('error: '.length)).toMatch(message);
    expect(exitCode).toBe(code);
    expectUntouched(site, crew);
  },
);

test('a missing CLI: the message says how to install it', async () => {
  const { site, crew } = await queueSite({ gates: { sandbox: { enabled: false } } });
  const { exitCode, stderr } = await site.cli(['tick'], { PATH: site.git('--exec-path') });
  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/^error: `claude` is not on PATH\. Install it with/)]);
  expectUntouched(site, crew);
});

test.each([
  [{ drain: 'yes' }, {}, /drain is "yes"\. Use false or true/],
  [{ 'dry-run': true, mode: 'plans' }, {}, /mode is "plans"\. Use tick or plan/],
  [{}, index('a b'), /index.yaml:2: "a b" cannot be/],
])('the Action refuses %j %j in one annotation, and in its summary', async (inputs, files, message) => {
  const { site, crew } = await queueSite({ files });
  const { exitCode, stdout, summary } = await site.action(inputs);
  expect([exitCode, stdout.match(/^::error::.*/gm)]).toEqual([2, [expect.stringMatching(message)]]);
  expect(summary).toMatch(message);
  expectUntouched(site, crew);
});

test.each([
  ['broken front matter', '---\ntouches: [a\n---\nBuild it.', /001-a.md:2: not valid YAML/],
  ['front matter that is never closed', '---\ntype: bug\n', /001-a.md:1: the front matter is never closed/],
  ['no text', '\n', /001-a.md:1: the file is empty/],
  ['UTF-16', [...'---\ntype: bug\n---\n'].join('\0'), /001-a.md:1: .*Save it as UTF-8/],
  ['too much text', 'x'.repeat(500_001), /001-a.md:1: .*limit of 500000/],
])('a goal with %s needs a person, and the next one is ready', async (_, text, message) => {
  const { site } = await queueSite({ goals: { '001-a': {}, '002-b': {} }, files: { [GOAL]: text } });
  const { stdout } = await tick(site, '--dry-run');
  expect(/needs-you: .*/.exec(stdout)[0]).toMatch(message);
  expect(stdout).toMatch(/^002-b .*runs implement/m);
});

test('files as Windows saves them work like any others', async () => {
  const windows = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
  const files = Object.entries(queueFiles({ '001-a': { front: 'acceptance:\n  - |\n    true\n    test -d src' } }));
  const { site } = await queueSite({ files: Object.fromEntries(files.map(([path, text]) => [path, windows(text)])) });
  await tick(site);
  expect([site.subjects(), entryOf(site).status]).toEqual([landed(), 'completed']);
});

test('config and prompts that are only on the checked-out branch are never used', async () => {
  const { site } = await queueSite({ config: 'base: main' });
  site.git('switch', '--quiet', '--create', 'feature');
  site.write({ 'prompts/review.md': '{{NONSENSE}}', 'other.json': '{}' });
  expect((await site.cli(['status'])).exitCode).toBe(0);
  expect((await site.cli(['status', '--gates', 'other.json'])).stderr).toContain('not on the base branch main');
});
