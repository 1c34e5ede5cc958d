import type { MapValue, Pair } from './yaml.ts';

/** Puts `text` in the place of the characters from `start` up to `end`. */
export interface Splice {
  start: number;
  end: number;
  text: string;
}

/** Offsets are those of the given text. Removals may overlap. */
export function applySplices(text: string, splices: Splice[]): string {
  let result = '';
  let done = 0;
  for (const splice of splices.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    result += text.slice(done, splice.start) + splice.text;
    done = Math.max(done, splice.end);
  }
  return result + text.slice(done);
}

export function replaceValue({ key, value }: Pair, written: string): Splice {
  if (value.start < value.end) return { start: value.start, end: value.end, text: written };
  return { start: key.end, end: value.end, text: `: ${written}` };
}

/** Adds pairs at the end of a mapping. In a block mapping each may span lines, and is indented to fit. */
export function appendPairs(text: string, map: MapValue, pairs: string[]): Splice {
  const last = map.pairs.at(-1);
  if (!last) return insert(map.start + 1, pairs.join(', '));
  if (map.flow) return insert(last.value.end, pairs.map((pair) => `, ${pair}`).join(''));
  return insertLines(text, last.value.end, pairs, indentAt(text, last.key.start));
}

/** Adds lines below the one that `offset` is on. */
export function insertLines(text: string, offset: number, blocks: string[], indent: string): Splice {
  const eol = lineBreakOf(text);
  const lines = blocks.flatMap((block) => block.split('\n'));
  return insert(lineEnd(text, offset), lines.map((line) => eol + (line && indent + line)).join(''));
}

/** Removes pairs with their commas, and their lines too unless something else is on them. */
export function removePairs(text: string, map: MapValue, pairs: Pair[], comments: 'keep' | 'remove'): Splice[] {
  const leaving = new Set(pairs);
  const previous = map.pairs.at(-2);
  return pairs.map((pair) => {
    const { start } = pair.key;
    // The last pair takes the comma before it, which undoes `appendPairs` exactly.
    const isTail = map.flow && pair === map.pairs.at(-1) && previous && !leaving.has(previous);
    if (isTail && text.slice(previous.value.end, start).trim() === ',') {
      return { start: previous.value.end, end: pair.value.end, text: '' };
    }
    const afterComma = skip(text, pair.value.end, /\s*,/y);
    const end = skip(text, afterComma, comments === 'keep' ? /[ \t]*/y : /[ \t]*(?:#[^\r\n]*)?/y);
    const endsLine = !/[^\r\n]/.test(text.charAt(end));
    return { start: endsLine ? breakBefore(text, start) : start, end, text: '' };
  });
}

/** A block mapping's pair as it was typed, with the comment at its end, moved to the left margin. */
export function sourceOf(text: string, pair: Pair): string {
  const indent = indentAt(text, pair.key.start);
  const lines = text.slice(pair.key.start, lineEnd(text, pair.value.end)).split(/\r\n?|\n/);
  return lines.map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line.trimStart())).join('\n');
}

export function indentAt(text: string, offset: number): string {
  const start = skipBack(text, offset, /[^\r\n\uFEFF]/);
  return text.slice(start, skip(text, start, / */y));
}

export function lineBreakOf(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? '\n';
}

export function insert(offset: number, text: string): Splice {
  return { start: offset, end: offset, text };
}

function lineEnd(text: string, offset: number): number {
  return skip(text, offset, /[^\r\n]*/y);
}

/** Where the line break before `offset` starts, if only an indent lies between. Else `offset`. */
function breakBefore(text: string, offset: number): number {
  const start = skipBack(text, offset, /[ \t]/);
  const lineBreak = /(?:\r\n?|\n)$/.exec(text.slice(Math.max(0, start - 2), start));
  return lineBreak ? start - lineBreak[0].length : offset;
}

function skip(text: string, offset: number, sticky: RegExp): number {
  sticky.lastIndex = offset;
  return sticky.test(text) ? sticky.lastIndex : offset;
}

function skipBack(text: string, offset: number, character: RegExp): number {
  let start = offset;
  while (start > 0 && character.test(text.charAt(start - 1))) start--;
  return start;
}
