import fc from 'fast-check';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { toString as plainText } from 'mdast-util-to-string';
import { micromark } from 'micromark';
import { gfmTable, gfmTableHtml } from 'micromark-extension-gfm-table';
import { describe, expect, test } from 'vitest';
import { fenced, forComment, forLog, inline, oneLine } from '../../src/text/safe.ts';

const SEEDED = { seed: 7, numRuns: 1000 };
const PIECES = [
  ...[
    '\n',
    '\n',
    '\n\n',
    '\r',
    ' ',
    '    ',
    '\t',
    '`',
    '``',
    '```',
    '~~~',
    '\\',
    '> ',
    '- ',
    '1. ',
    '# ',
    '|',
    '\n-|-\n',
  ],
  ...['<x>', '<!--', '-->', '![a](b)', '[a]', '(b)', ': b', '@ann', '&#64;ann', 'fixes #1', '*', '_', '::', '##[', '#'],
  ...['\x1B[31m', '\x1B', '\u202E', '\u200D', '\0', '😀', '\uD83D'],
];
const hostile = fc
  .array(fc.oneof({ weight: 6, arbitrary: fc.constantFrom(...PIECES) }, fc.string({ maxLength: 3 })), {
    maxLength: 30,
    size: 'max',
  })
  .map((pieces) => pieces.join(''));

function render(markdown) {
  return micromark(markdown, { allowDangerousHtml: true, extensions: [gfmTable()], htmlExtensions: [gfmTableHtml()] });
}

describe('oneLine', () => {
  test.each([
    [' a\r\n\tb\u2028c ', 200, 'a b c'],
    ['\x1B[31mred\x1B[0m \x1B]0;title\x07\u202Eevil\0\u{E0041}', 200, 'red evil'],
    ['abcdef', 4, 'abc…'],
    ['ab😀cd', 4, 'ab…'],
    ['👩‍💻 café', 200, '👩‍💻 café'],
  ])('%j in %i', (text, max, line) => {
    expect(oneLine(text, max)).toBe(line);
  });

  test('is short and printable', () => {
    fc.assert(
      fc.property(hostile, fc.integer({ min: 1, max: 40 }), (text, max) => {
        expect(oneLine(text, max).length).toBeLessThanOrEqual(max);
        expect(oneLine(text, max)).not.toMatch(/[\p{Cc}\p{Cs}\p{Bidi_Control}]/u);
      }),
      SEEDED,
    );
  });
});

describe('forLog', () => {
  test.each([
    ['a\n  ::add-mask::x', 'a\n  : :add-mask::x'],
    ['a\r::error::x', 'a\n: :error::x'],
    [':\x1B[0m:stop-commands::x', ': :stop-commands::x'],
    ['see ##[group]x', 'see ## [group]x'],
    ['\tstd::vector', '\tstd::vector'],
  ])('%j', (text, logged) => {
    expect(forLog(text)).toBe(logged);
  });

  test('leaves no command and no control character', () => {
    fc.assert(
      fc.property(hostile, (text) => {
        expect(forLog(text).replaceAll('\u200D', '')).not.toMatch(/^\s*::|##\[|[^\P{Cc}\n\t]/mu);
      }),
      SEEDED,
    );
  });
});

test('inline text shows as it was written, and stays in its table cell', () => {
  expect(inline('snake_case costs 5 (five)')).toBe('snake_case costs 5 (five)');
  fc.assert(
    fc.property(hostile, (text) => {
      const tree = fromMarkdown(inline(text));
      expect(plainText(tree).replaceAll('\u200B', '')).toBe(oneLine(text));
      expect(render(`a|b\n-|-\n|${inline(text)}|end|`)).toMatch(/<td>[^<]*<\/td>\n<td>end<\/td>/);
    }),
    SEEDED,
  );
});

describe('fenced', () => {
  test('keeps the end', () => {
    expect(fenced('one\ntwo\nthree\n', 7)).toBe('```text\n…\nthree\n```');
  });

  test('a flood of backticks does not inflate the fence', () => {
    expect(fenced('`'.repeat(300_000), 1000).length).toBeLessThan(1200);
  });

  test('cannot be left', () => {
    fc.assert(
      fc.property(hostile, (text) => {
        const { children } = fromMarkdown(`${fenced(text, 50)}\nafter`);
        expect(children.map((node) => node.type)).toEqual(['code', 'paragraph']);
      }),
      SEEDED,
    );
  });
});

describe('forComment', () => {
  test.each([
    '## Plan\n\n1. **One**, for ann@example.com\n   - `a<b>@c`\n\n> See https://example.com/a?b=1&c=2',
    '```js\n@decorator\nconst a = <b>![c](d)</b>; // fixes #1\n```',
    '| a | b |\n|---|---|\n| `x \\| <y>` | z |',
    '    <indented>',
  ])('%j is left alone', (markdown) => {
    expect(forComment(markdown, 1000)).toBe(markdown);
  });

  test.each([
    ['@ann and @org/team', '@\u200Bann and @\u200Borg/team'],
    ['&#64;ann', '&amp;#64;ann'],
    ['https://linear.app/acme/profiles/ann', 'https://linear.app/acme/p\u200Brofiles/ann'],
    ['<!-- hidden --><img src=x>', '&lt;!-- hidden -->&lt;img src=x>'],
    ['![a](https://example.com/x.png)', '![a]\\(https://example.com/x.png)'],
    ['[//]: # (hidden)', '[//]\\: # (hidden)'],
    ['$\\phantom{hidden}$', '\\$\\phantom{hidden}\\$'],
    ['+++ folded', '\\+++ folded'],
    ['```js hidden words\na\n```', '```js\na\n```'],
    ['```mermaid\na\n```', '```\na\n```'],
    ['a|b\n-|-\nc|d|hidden', 'a|b\n-|-\nc|d \\|hidden'],
    ['https://example.com/`<img>`', 'https://example.com/\\`&lt;img>\\`'],
    ['Fixes #1, **closes**: a/b#2', 'F\u200Bixes #1, **c\u200Bloses**: a/b#2'],
    ['resolves ENG-12; fixes the bug', 'r\u200Besolves ENG-12; fixes the bug'],
    ['````sh\nopen\n```', '````sh\nopen\n```\n````'],
  ])('%j is defused', (markdown, comment) => {
    expect(forComment(markdown, 1000)).toBe(comment);
  });

  test('a cut inside a code block closes it, and says so', () => {
    expect(forComment(`\`\`\`\n${'line\n'.repeat(100)}\`\`\``, 100)).toMatch(
      /^```\nline\n[^`]+```\n\n… \(cut short\)$/,
    );
  });

  test('fits, embeds nothing, mentions nobody and leaves what follows alone', () => {
    fc.assert(
      fc.property(hostile, fc.integer({ min: 1, max: 300 }), (text, max) => {
        const comment = forComment(text, max);
        const html = render(`${comment}\n\nafter`);
        expect(comment.length).toBeLessThanOrEqual(max);
        expect(html).toMatch(/<p>after<\/p>$/);
        expect(html).not.toMatch(/<(?:x|img|a|!)/);
        expect(html.replace(/<code[^>]*>[^<]*<\/code>/g, ' ')).not.toMatch(/(?<![a-z\d])(?:@ann|fixes #1)/i);
      }),
      SEEDED,
    );
  });

  test.each(['*', '[', '>', '- ', '<', '`a', 'fix '])('300 kB of %j is cut to fit', (unit) => {
    const comment = forComment(unit.repeat(300_000 / unit.length), 20_000);
    expect(comment.length).toBeLessThanOrEqual(20_000);
    expect(comment).toMatch(/cut short\)$/);
  });
});
