import { fail, type Pair, quote, type Value } from './yaml.ts';

/** A mapping's pairs by their names in snake case. */
export type Fields = Map<string, Pair>;

const TIERS = new Map([
  ['heavy', 'opus'],
  ['medium', 'sonnet'],
  ['light', 'haiku'],
]);

/** `Not Started`, `not-started` and `notStarted` are all `not_started`. */
export function snakeCase(word: string): string {
  return word
    .trim()
    .replace(/(?<=[a-z])(?=[A-Z][a-z])|[\s-]+/g, '_')
    .toLowerCase();
}

export function fieldsOf(value: Value | undefined, what: string): Fields {
  const fields: Fields = new Map();
  if (!value || value.kind === 'none') return fields;
  if (value.kind !== 'map') fail(value, `${what} must be a mapping. Write it as "key: value" lines.`);
  for (const pair of value.pairs) {
    const name = snakeCase(pair.name);
    const twin = fields.get(name);
    if (twin) fail(pair.key, `${shown(pair.name)} is already set on line ${twin.key.line}. Keep one.`);
    fields.set(name, pair);
  }
  for (const [name, pair] of mergedInto(fields)) if (!fields.has(name)) fields.set(name, pair);
  return fields;
}

/** What a mapping takes over through YAML's `<<` key. The first of several sources wins. */
export function mergedInto(fields: Fields): Fields {
  const merge = fields.get('<<')?.value;
  const sources = merge?.kind === 'list' ? merge.items : [merge];
  return new Map(sources.toReversed().flatMap((source) => [...fieldsOf(source, 'what << names')]));
}

/** Trimmed. Blank text counts as not set. */
export function textOf(pair: Pair | undefined): string | undefined {
  if (!pair || pair.value.kind === 'none') return undefined;
  if (pair.value.kind !== 'text') fail(pair.value, `${pair.name} must be one piece of text. Put it in quotes.`);
  return pair.value.text.trim() || undefined;
}

/** One piece of text counts as a list of one. */
export function listOf(pair: Pair | undefined): string[] {
  if (!pair) return [];
  const items = pair.value.kind === 'list' ? pair.value.items : [pair.value];
  return items.flatMap((value) => textOf({ ...pair, name: `each item of ${pair.name}`, value }) ?? []);
}

/** Names hold no commas, so `a, b` typed without brackets is two. */
export function namesOf(pair: Pair | undefined): string[] {
  const names = listOf(pair).flatMap((item) => item.split(',').map((name) => name.trim()));
  return [...new Set(names.filter(Boolean))];
}

export function countOf(pair: Pair | undefined): number | undefined {
  const text = textOf(pair);
  if (!pair || text === undefined) return undefined;
  if (!/^\d+(?:\.0+)?$/.test(text)) fail(pair.value, `${pair.name} is ${shown(text)}. Use a whole number from 0 up.`);
  return Number(text);
}

export function flagOf(pair: Pair | undefined): boolean {
  const text = textOf(pair);
  if (!pair || text === undefined || /^(?:false|no|off|0)$/i.test(text)) return false;
  return /^(?:true|yes|on|1)$/i.test(text) || fail(pair.value, `${pair.name} is ${shown(text)}. Use true or false.`);
}

/** The name to pass to the agent, or nothing for `inherit`. */
export function modelOf(pair: Pair | undefined): string | undefined {
  const text = textOf(pair);
  if (!pair || text === undefined || /^inherit$/i.test(text)) return undefined;
  if (!/^\w[\w.:/@[\]-]{0,199}$/.test(text)) {
    fail(pair.value, `${shown(text)} is not a model. Use inherit, heavy, medium, light or a model's id.`);
  }
  const word = text.toLowerCase();
  return TIERS.get(word) ?? ([...TIERS.values()].includes(word) ? word : text);
}

/** A user's text, fit for a one-line message. */
export function shown(text: string): string {
  return quote(text.length > 80 ? `${text.slice(0, 80)}…` : text);
}
