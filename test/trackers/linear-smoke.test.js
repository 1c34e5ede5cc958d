import { expect, test } from 'vitest';
import { openLinear } from '../../src/trackers/linear/tracker.ts';

const { BELLOWS_SMOKE_LINEAR_KEY: apiKey, BELLOWS_SMOKE_LINEAR_TEAM: team } = process.env;
const state = process.env.BELLOWS_SMOKE_LINEAR_STATE ?? 'Todo';

test('a real Linear workspace can be listed and read, with no write', async ({ skip }) => {
  skip(!apiKey, 'set BELLOWS_SMOKE_LINEAR_KEY to run this');
  const tracker = openLinear({ apiKey, team, stages: [{ name: 'first', state, final: false }] });
  const since = new Date(Date.now() - 86_400_000).toISOString();
  const [item] = await tracker.list({ known: [], stages: ['first'], since });
  expect(item, `The team needs an issue in "${state}" (BELLOWS_SMOKE_LINEAR_STATE)`).toBeDefined();
  expect(await tracker.read(item.id)).toMatchObject({ uid: item.uid, title: item.title, state: item.state });
  expect(await tracker.list({ known: [item.uid], stages: [], since })).toContainEqual(
    expect.objectContaining({ uid: item.uid }),
  );
  expect(await tracker.read(item.id.replace(/\d+$/, '99999999'))).toBeUndefined();
});
