import type { Nodes } from 'mdast';
import { fromMarkdown, type Options } from 'mdast-util-from-markdown';

// The parser's time grows with the square of the number of blocks, and with their depth.
const MAX_CHARACTERS = 500_000;
const MAX_PARTS = 5_000;
const MAX_PREFIX = 48;
export const MARKDOWN_LIMIT = '500,000 characters, or 5,000 lines and list items';

/** Nothing here needs emphasis or links, and their parsing is what a run of `*` or `[` makes slow. */
const UNUSED = ['attention', 'autolink', 'definition', 'htmlText', 'labelEnd', 'labelStartImage', 'labelStartLink'];
const MARKER = /[ \t]*(?:>|(?:[-+*]|\d{1,9}[.)])(?=[ \t]|$))/gy;
const LITERAL_HTML = /^\s*<(?:!--|blockquote|code|del|pre|q|s|script|style|textarea)(?![a-z])/i;

export interface Line {
  text: string;
  /** `quote` is anything shown but not said: a block quote, an HTML comment, a `<pre>`. */
  kind: 'prose' | 'quote' | 'code';
}

export interface CodeBlock {
  /** In lower case; empty if it has none. */
  language: string;
  content: string;
  /** The index of its first line, and of the line after its last. */
  start: number;
  end: number;
}

/** A message as a reader sees it: which lines are its author's own words, and its code blocks outside quotes. */
export interface Outline {
  lines: Line[];
  blocks: CodeBlock[];
}

export function splitLines(text: string): string[] {
  return text.replace(/^\uFEFF/, '').split(/\r\n?|\n/);
}

/** Undefined past `MARKDOWN_LIMIT`. */
export function outline(text: string): Outline | undefined {
  const parsed = parseMarkdown(text, ['characterEscape', 'characterReference', 'codeText']);
  if (!parsed) return undefined;
  const lines = splitLines(text).map((line): Line => ({ text: line, kind: 'prose' }));
  const blocks: CodeBlock[] = [];
  for (const node of parsed.nodes) {
    const start = (node.position?.start.line ?? 1) - 1;
    const end = node.position?.end.line ?? 0;
    if (lines[start]?.kind !== 'prose') continue;
    if (node.type === 'code')
      blocks.push({ language: node.lang?.toLowerCase() ?? '', content: node.value, start, end });
    const kind = kindOf(node);
    if (kind) for (const line of lines.slice(start, end)) line.kind = kind;
  }
  return { lines, blocks };
}

/**
 * Every node in reading order, parents first, with offsets into `source`: the text with plain line ends and with
 * absurd nesting flattened. Undefined past `MARKDOWN_LIMIT`.
 */
export function parseMarkdown(
  text: string,
  without: string[],
  { extensions, mdastExtensions }: Options = {},
): { source: string; nodes: Nodes[] } | undefined {
  if (text.length > MAX_CHARACTERS) return undefined;
  const lines = splitLines(text).map(flatten);
  if (lines.reduce((parts, line) => parts + (line.match(MARKER)?.length || 1), 0) > MAX_PARTS) return undefined;
  const source = lines.join('\n');
  const disable = { null: [...UNUSED, ...without] };
  const root = fromMarkdown(source, { extensions: [{ disable }, ...(extensions ?? [])], mdastExtensions });
  return { source, nodes: [...walk(root)] };
}

function flatten(line: string): string {
  const prefix = line.match(MARKER)?.join('') ?? '';
  return prefix.length > MAX_PREFIX ? `${line.slice(0, MAX_PREFIX)}\u200B${line.slice(MAX_PREFIX)}` : line;
}

function* walk(node: Nodes): Generator<Nodes> {
  yield node;
  if ('children' in node) for (const child of node.children) yield* walk(child);
}

function kindOf(node: Nodes): Line['kind'] | undefined {
  if (node.type === 'code') return 'code';
  if (node.type === 'blockquote' || (node.type === 'html' && LITERAL_HTML.test(node.value))) return 'quote';
  return undefined;
}
