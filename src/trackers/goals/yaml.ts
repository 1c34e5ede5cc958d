import { isAlias, isMap, isScalar, LineCounter, type ParsedNode, parseDocument, type YAMLError } from 'yaml';
import { UsageError } from '../../errors.ts';
import { NOT_UTF8, undecodedLine } from '../../text/encoding.ts';

const MAX_YAML_CHARS = 2_000_000;
const MAX_EXPANDED_CHARS = 2 * MAX_YAML_CHARS;
const MAX_DEPTH = 32;

const QUOTE_IT = 'If it is text, put it in quotes.';
const FIXES: Partial<Record<YAMLError['code'], string>> = {
  TAB_AS_INDENT: 'Indent with spaces.',
  MULTIPLE_DOCS: 'Remove the --- line and keep one document.',
  RESOURCE_EXHAUSTION: `Nest no deeper than the limit of ${MAX_DEPTH} levels.`,
};
const GENERAL_FIX = 'Check the indentation and brackets, and put text that has ": " or starts with a sign in quotes.';

/** A YAML value with its place in the text. Every scalar is text, so that `001` and `true` stay as typed. */
export type Value = Place &
  (
    | { kind: 'none' }
    | { kind: 'text'; text: string; plain: boolean }
    | { kind: 'list'; items: Value[] }
    | { kind: 'map'; pairs: Pair[]; flow: boolean }
  );
export type MapValue = Extract<Value, { kind: 'map' }>;

interface Place {
  file: string;
  line: number;
  start: number;
  /** Before any comment or line end that follows. An empty value starts and ends just after its colon. */
  end: number;
  /** Characters and levels once aliases are written out. */
  size: number;
  depth: number;
  /** For an alias, the value that it repeats. */
  original?: Value;
}

export interface Pair {
  name: string;
  key: Value;
  value: Value;
}

export interface Yaml {
  root: Value;
  aliases: Value[];
}

export function fail(at: { file: string; line: number }, message: string): never {
  throw new UsageError(`${at.file}:${at.line}: ${message}`);
}

export function readYaml(text: string, file: string): Yaml {
  if (text.length > MAX_YAML_CHARS) {
    fail({ file, line: 1 }, `longer than the limit of ${MAX_YAML_CHARS} characters. Move old goals out of it.`);
  }
  const undecoded = undecodedLine(text);
  if (undecoded) fail({ file, line: undecoded }, NOT_UTF8);
  // Same length, so that offsets fit the caller's text: a BOM becomes a blank line that is not counted.
  // A no-break space, pasted from a web page, looks like an indent and would silently not be one.
  const source = text
    .replace(/\r(?!\n)/g, '\n')
    .replace(/^\uFEFF/, '\n')
    .replaceAll('\u00A0', ' ');
  const uncounted = text.startsWith('\uFEFF') ? 1 : 0;
  const lineCounter = new LineCounter();
  // The library's check for unique keys and its alias look-up are both quadratic, so both are done here.
  const document = parseDocument(source, { schema: 'failsafe', uniqueKeys: false, prettyErrors: false, lineCounter });
  const anchors = new Map<string, Value>();
  const aliases: Value[] = [];

  function place(start: number, end: number): Place {
    return { file, line: Math.max(1, lineCounter.linePos(start).line - uncounted), start, end, size: 1, depth: 0 };
  }

  function convert(node: ParsedNode | null, emptyAt: number): Value {
    const value: Value = node ? shape(node, emptyAt) : { ...place(emptyAt, emptyAt), kind: 'none' };
    if (value.depth > MAX_DEPTH) fail(value, `nested deeper than the limit of ${MAX_DEPTH} levels. Flatten it.`);
    if (value.size > MAX_EXPANDED_CHARS) {
      fail(value, `aliases expand past the limit of ${MAX_EXPANDED_CHARS} characters. Remove the nested ones.`);
    }
    if (node?.anchor) anchors.set(node.anchor, value);
    return value;
  }

  function shape(node: ParsedNode, emptyAt: number): Value {
    const at = place(node.range[0], node.range[1]);
    // YAML would drop the `!` of `! grep TODO src`, and so turn a check into its opposite.
    if (node.tag?.startsWith('!')) fail(at, `YAML reads a leading ! as a tag. ${QUOTE_IT}`);
    if (isAlias(node)) {
      const original = anchors.get(node.source) ?? fail(at, `*${node.source} is an alias of no anchor. ${QUOTE_IT}`);
      const alias = { ...original, line: at.line, start: at.start, end: at.end, original };
      aliases.push(alias);
      return alias;
    }
    if (isScalar(node)) {
      const [text, plain] = [String(node.value), node.type === 'PLAIN'];
      if (plain && text === '') return { ...place(emptyAt, emptyAt), kind: 'none' };
      if (plain && /^(?:~|null)$/i.test(text)) return { ...at, kind: 'none' };
      const end = at.start + source.slice(at.start, at.end).trimEnd().length;
      return { ...at, end, size: text.length + 1, kind: 'text', text, plain };
    }
    if (isMap(node)) {
      const pairs = node.items.map((item) => {
        const key = convert(item.key, at.start);
        const afterColon = item.value ? source.indexOf(':', key.end) + 1 : key.end;
        return { name: key.kind === 'text' ? key.text : '', key, value: convert(item.value, afterColon) };
      });
      const children = pairs.flatMap(({ key, value }) => [key, value]);
      return { ...around(at, children, node.flow), kind: 'map', pairs, flow: node.flow === true };
    }
    const items = node.items.map((item) => convert(item, item.range[0]));
    return { ...around(at, items, node.flow), kind: 'list', items };
  }

  const [error] = document.errors;
  if (error) {
    const cause = error.code === 'MULTIPLE_DOCS' ? 'Several documents' : error.message;
    fail(place(...error.pos), `not valid YAML. ${cause}. ${FIXES[error.code] ?? GENERAL_FIX}`);
  }
  return { root: convert(document.contents, 0), aliases };
}

function around(at: Place, children: Value[], flow: boolean | undefined): Place {
  return {
    ...at,
    end: flow ? at.end : (children.at(-1)?.end ?? at.end),
    size: children.reduce((sum, child) => sum + child.size, 1),
    depth: children.reduce((deepest, child) => Math.max(deepest, child.depth), 0) + 1,
  };
}

/** One line of YAML that means the same, with aliases written out. */
export function inline(value: Value): string {
  switch (value.kind) {
    case 'none':
      return 'null';
    case 'text':
      return value.plain && /^(?:<<|-?[\w./][\w./+-]*)$/.test(value.text) ? value.text : quote(value.text);
    case 'list':
      return `[${value.items.map(inline).join(', ')}]`;
    case 'map':
      return `{${value.pairs.map((pair) => `${inline(pair.key)}: ${inline(pair.value)}`).join(', ')}}`;
  }
}

/** JSON's quoting is valid YAML, but leaves in some characters that YAML readers refuse or take for a blank. */
export function quote(text: string): string {
  return JSON.stringify(text).replace(
    /[\u007F-\u00A0\u2028\u2029\uFEFF\uFFFD-\uFFFF]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
