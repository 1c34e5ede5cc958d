import { expect, test } from 'vitest';
import { readFields } from '../../src/text/fields.ts';

test.each([
  ['builder: ember', { builder: ['ember'] }],
  ['\uFEFF- **Builder:** `Ember`.\r\n', { builder: ['ember'] }],
  ['1. __builder__ : flint', { builder: ['flint'] }],
  ['### Estimate: 8 points', { estimate: ['8 points'] }],
  ['> - [x] flags: pii, user\\_data', { flags: ['pii, user_data'] }],
  ['flags: none\nFLAGS: auth', { flags: ['none', 'auth'] }],
  ['flags: pii; auth', { flags: ['pii; auth'] }],
  [
    'builder: ember | flags: none; estimate: 3 · size: s',
    { builder: ['ember'], flags: ['none'], estimate: ['3'], size: ['s'] },
  ],
  ['| **Builder** | flint |\n|---|:-:|\n| flags: | pii |', { builder: ['flint'], flags: ['pii'] }],
  ['| builder: flint | estimate: 2 |', { builder: ['flint'], estimate: ['2'] }],
  ['**Flags:**\n\n* PII\n* `auth`\n\nMore.\n- other', { flags: ['pii, auth'] }],
  ['- flags:\n  - pii\n- estimate: 3', { flags: ['pii'], estimate: ['3'] }],
  ['- flags:\n- estimate: 3', { estimate: ['3'] }],
  ['flags:', {}],
  ['https://example.com/a\nNo field here.', {}],
])('%j', (text, fields) => {
  expect(Object.fromEntries(readFields(text))).toEqual(fields);
});

test.each(['*', ' ', '|', 'a:;', 'a:\n', '- a:\n'])('a field is found after 300 kB of %j', (unit) => {
  expect(readFields(`:${unit.repeat(300_000 / unit.length)}\nflags: pii`).get('flags')).toEqual(['pii']);
});
