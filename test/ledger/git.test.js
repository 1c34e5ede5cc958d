import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { ROLL_AT } from '../../src/ledger/ledger.ts';
import { queueSite } from '../support/queue.js';

test('a long ledger rolls into an archive that reports read and that a tick does not download', async () => {
  const { site } = await queueSite({ goals: { '001-a': {}, '002-b': {} } });
  await site.action();
  const line = `${JSON.stringify({ ts: '2027-01-01T00:00:00Z', event: 'edit', detail: 'x'.repeat(1000) })}\n`;
  const events = site.show('telemetry/events.jsonl', 'bellows/telemetry') + line.repeat(ROLL_AT / 1000);
  site.push({ 'telemetry/events.jsonl': events }, { to: 'bellows/telemetry' });
  await site.action();
  expect(new Set(site.events('end').map(({ issue }) => issue))).toEqual(new Set(['002-b']));

  const { workspace } = await site.action();
  const holds = (name) =>
    !execaSync('git', ['cat-file', '-e', site.originGit('rev-parse', name)], { cwd: workspace, reject: false }).failed;
  const names = ['bellows/telemetry', 'bellows/telemetry^', 'bellows/archive:telemetry/archive/000001.jsonl.gz'];
  expect(names.map(holds)).toEqual([true, false, false]);

  site.push({ 'telemetry/bellows-state.json': null }, { to: 'bellows/telemetry' });
  expect((await site.action()).stdout).toContain('last: 002-b PASS');
  expect((await site.cli(['report', '--json'])).stdout).toMatch(/001-a[\s\S]*002-b|002-b[\s\S]*001-a/);
});
