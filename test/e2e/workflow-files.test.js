import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { data, Evaluator, Lexer, Parser } from '@actions/expressions';
import { buildSync } from 'esbuild';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { configSchema, TRACKERS } from '../../src/config/schema.ts';
import { findProgram } from '../../src/sandbox/paths.ts';
import { newSite, read, USES_BELLOWS, WORKFLOW } from '../support/newcomer.js';
import { ROOT } from '../support/site.js';

const shipped = (path) => readFileSync(join(ROOT, path), 'utf8');
const action = parse(shipped('action.yml'));
const actionlint = findProgram('actionlint', process.env.PATH);
const { parseWorkflow, convertWorkflowTemplate, NoOperationTraceWriter } = loadParser();

const written = new Map();
const FILES = ['.github/workflows', 'examples'].flatMap((folder) =>
  readdirSync(join(ROOT, folder)).flatMap((name) => (name.endsWith('.yml') ? `${folder}/${name}` : [])),
);

/** GitHub's parser imports JSON in a way that only a bundler accepts. */
function loadParser() {
  const options = { absWorkingDir: ROOT, bundle: true, write: false, format: 'cjs', platform: 'node' };
  const [{ text }] = buildSync({ entryPoints: ['@actions/workflow-parser'], ...options }).outputFiles;
  const module = {};
  new Function('module', 'require', text)(module, createRequire(import.meta.url));
  return module.exports;
}

/** A file of this repository, or what `init` writes for a tracker. */
async function textOf(name) {
  if (FILES.includes(name)) return shipped(name);
  if (!written.has(name)) {
    const site = newSite({ remote: false });
    await site.cli(['init', '--yes', '--tracker', name]);
    written.set(name, read(site, WORKFLOW));
  }
  return written.get(name);
}

async function mistakesIn(content) {
  const { context, value } = parseWorkflow({ name: 'workflow.yml', content }, new NoOperationTraceWriter());
  if (value) await convertWorkflowTemplate(context, value);
  return context.errors.getErrors().map(({ message }) => message);
}

function evaluate(expression, contexts) {
  const tree = new Parser(new Lexer(expression).lex().tokens, Object.keys(contexts), []).parse();
  return new Evaluator(tree, JSON.parse(JSON.stringify(contexts), data.reviver)).evaluate();
}

function holds(condition, contexts) {
  return evaluate(`!!(${condition})`, contexts).value;
}

function runsBellows({ uses }) {
  return uses !== undefined && !uses.startsWith('actions/');
}

describe.each([...FILES, ...TRACKERS])('%s', (name) => {
  test("GitHub's parser accepts it", async () => {
    expect(await mistakesIn(await textOf(name))).toEqual([]);
  });

  test.skipIf(!actionlint)('actionlint accepts it', async () => {
    const { all, exitCode } = await execa(actionlint, ['-'], { input: await textOf(name), reject: false, all: true });
    expect([all, exitCode]).toEqual(['', 0]);
  });

  test('it names only what the Action has, and takes no risk', async () => {
    const text = await textOf(name);
    const workflow = parse(text);
    const { maxMinutesPerTick } = configSchema.parse({}).pace;

    expect(workflow.permissions).toBeTypeOf('object');
    // GitHub refuses to store a secret with such a name.
    expect(text).not.toMatch(/secrets\.GITHUB_/);
    for (const [output] of text.matchAll(/(?<=steps\.\w+\.outputs\.)[\w-]+/g))
      expect(action.outputs).toHaveProperty(output);
    for (const job of Object.values(workflow.jobs)) {
      expect(job['timeout-minutes']).toBeLessThanOrEqual(360);
      for (const step of job.steps) {
        expect(step.run ?? '').not.toContain('${{');
        if (step.uses?.startsWith('actions/checkout')) expect(step.with['persist-credentials']).toBe(false);
        if (runsBellows(step))
          expect(Object.keys(action.inputs)).toEqual(expect.arrayContaining(Object.keys(step.with)));
      }
      if (!job.steps.some((step) => runsBellows(step) && step.with.mode !== 'plan')) continue;
      expect(job['timeout-minutes']).toBeGreaterThan(maxMinutesPerTick + 30);
      expect(job.concurrency['cancel-in-progress']).toBe(false);
      expect(job.steps.at(-1)).toMatchObject({
        if: 'always()',
        with: { path: expect.stringMatching(/runner\.temp }}\/bellows\/logs$/) },
      });
    }
  });
});

test('the parser would notice a mistake', async () => {
  const text = await textOf('github');
  expect(await mistakesIn(text.replace('timeout-minutes', 'timeout'))).toHaveLength(1);
  expect(await mistakesIn(text.replace('fromJSON', 'fromYAML'))).not.toEqual([]);
});

test("this repository's own workflow is the one that init writes", async () => {
  await expect((await textOf('github')).replace(USES_BELLOWS, './')).toMatchFileSnapshot(join(ROOT, WORKFLOW));
});

test.each([
  ['goals', ['contents'], []],
  ['linear', ['contents', 'pull-requests'], []],
  ['github', ['contents', 'issues', 'pull-requests'], ['issues', 'issue_comment']],
])('on %s it may write only %j', async (tracker, writes, events) => {
  const { on, permissions } = parse(await textOf(tracker));

  expect(Object.keys(permissions).filter((name) => permissions[name] === 'write')).toEqual(writes);
  expect(permissions).toMatchObject({ actions: 'read', checks: 'read', statuses: 'read' });
  expect(Object.keys(on)).toEqual(['schedule', 'workflow_dispatch', ...events]);
  expect(on.schedule).toEqual([{ cron: expect.stringMatching(/^(?<digit>[1-9])-5\k<digit>\/10 \* \* \* \*$/) }]);
});

const [AUTHOR, OTHER] = [1, 2].map((id) => ({ id, type: 'User' }));
const BOT = { id: 3, type: 'Bot' };
const issue = (fields) => ({ user: AUTHOR, author_association: 'NONE', labels: [{ name: 'bellows' }], ...fields });
const comment = (standing, fields, sender = OTHER) => ({
  sender,
  issue: issue(fields),
  comment: { author_association: standing },
});
const label = (name, sender, fields) => ({ sender, issue: issue(fields), label: { name } });

test.each([
  ['the schedule', { schedule: '7-57/10 * * * *' }, true],
  ['a dispatch, even by a bot', { sender: BOT, inputs: {} }, true],
  ["a member's comment", comment('MEMBER'), true],
  [
    "a collaborator's comment under a stage's label",
    comment('COLLABORATOR', { labels: [{ name: 'bellows:dev' }] }),
    true,
  ],
  ["a member's comment on an issue that is not Bellows's", comment('OWNER', { labels: [{ name: 'bug' }] }), false],
  ["a stranger's comment", comment('NONE', { author_association: 'OWNER' }), false],
  ["a contributor's comment", comment('CONTRIBUTOR'), false],
  ["a bot's comment", comment('MEMBER', {}, BOT), false],
  ['a comment on a pull request', comment('OWNER', { pull_request: { url: 'pull' } }), false],
  ["the label on a stranger's issue", label('bellows', OTHER), true],
  ["the label on a member's own issue", label('bellows', AUTHOR, { author_association: 'MEMBER' }), true],
  ["the label from a stranger's issue form", label('bellows', AUTHOR), false],
  ['another label', label('bug', OTHER), false],
  ['the label from a bot', label('bellows', BOT), false],
])('whether a job starts for %s', async (_, event, starts) => {
  expect(holds(parse(await textOf('github')).jobs.tick.if, { github: { event } })).toBe(starts);
});

test('only the same dispatch can replace a waiting dispatch', async () => {
  const workflow = parse(await textOf('github'));
  const runs = [['schedule'], ['issue_comment'], ['issues'], ...['', '7', '8'].map((id) => ['workflow_dispatch', id])];

  const groups = runs.map(([name, id]) =>
    workflow.jobs.tick.concurrency.group.replace(/\$\{\{(?<code>.*?)\}\}/g, (_, code) =>
      evaluate(code, { github: { event_name: name }, inputs: { issue: id } }).coerceString(),
    ),
  );

  expect(new Set(groups).size).toBe(runs.length);
  // A run joins the workflow's group before the job's condition is looked at.
  expect(workflow.concurrency).toBeUndefined();
});

test.each([
  [[], false],
  [[{ issue: 'ENG-1' }], true],
])('with the plan %j, the matrix job starts: %s', (include, starts) => {
  const needs = { plan: { outputs: { matrix: JSON.stringify({ include }) } } };
  expect(holds(parse(shipped('examples/many-runners.yml')).jobs.tick.if, { needs })).toBe(starts);
});

test('a release stops at a stale dist/', async () => {
  const { steps } = parse(shipped('.github/workflows/release.yml')).jobs.check;
  const site = newSite({ remote: false, files: { 'dist/index.js': '// built\n' } });
  const check = () => execa('bash', ['-e', '-c', steps.at(-1).run], { cwd: site.checkout, reject: false });

  expect((await check()).exitCode).toBe(0);
  site.write({ 'dist/chunk.js': '// never committed\n' });
  expect((await check()).exitCode).toBe(1);
});

test("the README's workflow is the one that init writes", async () => {
  const file = (await textOf('goals')).replace(USES_BELLOWS, 'ACTION_OWNER/bellows@v1');
  const page = shipped('README.md').replace(
    /(?<=<!-- workflow -->\n)[\s\S]*?(?=<!-- end -->)/,
    () => `\`\`\`yaml\n${file}\`\`\`\n`,
  );
  await expect(page).toMatchFileSnapshot(join(ROOT, 'README.md'));
});
