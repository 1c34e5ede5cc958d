import { isDeepStrictEqual } from 'node:util';
import { UsageError } from '../../errors.ts';
import { fieldsOf, mergedInto, shown, snakeCase } from './fields.ts';
import { ARCHIVE_FILE, type Entry, entryPairs, INDEX_FILE, parseIndex } from './index-file.ts';
import {
  appendPairs,
  applySplices,
  indentAt,
  insert,
  insertLines,
  lineBreakOf,
  removePairs,
  replaceValue,
  type Splice,
  sourceOf,
} from './splice.ts';
import { inline, type MapValue, type Pair, quote, readYaml, type Value, type Yaml } from './yaml.ts';

// Edits are splices in the text. Printing a parsed document again would reflow lines that people wrote.

interface QueueFile extends Yaml {
  text: string;
  goals?: Pair;
  entries: Pair[];
}

/** Sets one goal's status and reason, or removes the reason if none is given. Every other byte stays. */
export function setStatus(text: string, id: string, status: string, reason?: string): string {
  const shared = open(text, INDEX_FILE);
  const { value } = entryOf(shared, id);
  const changing = [value, ...['status', 'reason'].map((name) => ownPair(value, name)?.value)];
  const file = unshare(shared, (alias) => alias === value || changing.includes(alias.original));
  const edited = applySplices(file.text, statusSplices(file.text, entryOf(file, id), status, reason));

  const expected = parseIndex(text).entries.map((entry) =>
    entry.id === id ? { ...entry, status, reason: reason || undefined } : entry,
  );
  return confirmed(edited, INDEX_FILE, expected);
}

/** Moves entries from the index to the end of the archive, where they replace any of the same id. */
export function archive(
  indexText: string,
  archiveText: string | undefined,
  ids: string[],
): { index: string; archive: string } {
  const keys = new Set(ids.map((id) => id.toLowerCase()));
  const index = open(indexText, INDEX_FILE);
  const moved = index.entries.filter((pair) => keys.has(pair.name.toLowerCase()));
  const movedKeys = new Set(moved.map((pair) => pair.name.toLowerCase()));
  for (const id of ids) if (!movedKeys.has(id.toLowerCase())) entryOf(index, id);
  const oldArchive = archiveText ?? `goals: {}${lineBreakOf(indexText)}`;
  if (moved.length === 0) return { index: indexText, archive: oldArchive };

  const target = open(without(open(oldArchive, ARCHIVE_FILE), keys), ARCHIVE_FILE);
  const newArchive = applySplices(target.text, additions(target, moved, index));

  const stays = (entry: Entry): boolean => !keys.has(entry.id.toLowerCase());
  const { entries } = parseIndex(indexText);
  const archived = [...parseIndex(oldArchive, ARCHIVE_FILE).entries.filter(stays), ...entries.filter((e) => !stays(e))];
  return {
    index: confirmed(without(index, keys), INDEX_FILE, entries.filter(stays)),
    archive: confirmed(newArchive, ARCHIVE_FILE, archived),
  };
}

function open(text: string, file: string): QueueFile {
  const yaml = readYaml(text, file);
  const goals = fieldsOf(yaml.root, 'the file').get('goals');
  return { ...yaml, text, goals, entries: entryPairs(goals?.value) };
}

function entryOf(file: QueueFile, id: string): Pair {
  const entry = file.entries.find((pair) => pair.name === id);
  if (!entry) throw new UsageError(`${INDEX_FILE} has no goal ${shown(id)}. Add its entry again.`);
  return entry;
}

function ownPair(value: Value, name: string): Pair | undefined {
  return value.kind === 'map' ? value.pairs.find((pair) => snakeCase(pair.name) === name) : undefined;
}

/** Writes out the aliases that an edit would otherwise change or break. */
function unshare(file: QueueFile, isAffected: (alias: Value) => boolean): QueueFile {
  const splices = file.aliases.filter(isAffected).map((alias) => ({ ...alias, text: inline(alias) }));
  return splices.length > 0 ? open(applySplices(file.text, splices), file.root.file) : file;
}

function statusSplices(text: string, entry: Pair, status: string, reason: string | undefined): Splice[] {
  const { value } = entry;
  if (value.kind !== 'map') {
    return [replaceValue(entry, `{status: ${status}${reason ? `, reason: ${quote(reason)}` : ''}}`)];
  }
  const splices: Splice[] = [];
  const added: string[] = [];
  const [oldStatus, oldReason] = [ownPair(value, 'status'), ownPair(value, 'reason')];
  const mark = /["']/.exec(oldStatus ? text.charAt(oldStatus.value.start) : '')?.[0] ?? '';
  if (oldStatus) splices.push(replaceValue(oldStatus, mark + status + mark));
  else added.push(`status: ${status}`);

  // A reason that comes in through `<<` cannot be removed, only overridden.
  const inheritsReason = mergedInto(fieldsOf(value, entry.name)).has('reason');
  const written = reason ? quote(reason) : inheritsReason ? 'null' : undefined;
  if (oldReason && written) splices.push(replaceValue(oldReason, written));
  else if (oldReason) splices.push(...removePairs(text, value, [oldReason], 'keep'));
  else if (written) added.push(`reason: ${written}`);
  return added.length > 0 ? [...splices, appendPairs(text, value, added)] : splices;
}

function without(shared: QueueFile, keys: Set<string>): string {
  const leaves = (pair: Pair): boolean => keys.has(pair.name.toLowerCase());
  const leaving = new Set<Value | undefined>(shared.entries.filter(leaves).flatMap(valuesIn));
  const { text, goals, entries } = unshare(shared, (alias) => leaving.has(alias.original));
  if (goals?.value.kind !== 'map') return text;
  const splices = removePairs(text, goals.value, entries.filter(leaves), 'remove');
  // A bare `goals:` is null, which other tools do not take for an empty mapping.
  if (!goals.value.flow && entries.every(leaves)) splices.push(insert(text.indexOf(':', goals.key.end) + 1, ' {}'));
  return applySplices(text, splices);
}

function valuesIn(part: Pair | Value): Value[] {
  if ('key' in part) return [part.key, ...valuesIn(part.value)];
  if (part.original) return [];
  return [part, ...(part.kind === 'map' ? part.pairs : part.kind === 'list' ? part.items : []).flatMap(valuesIn)];
}

function additions({ text, root, goals, entries }: QueueFile, moved: Pair[], index: QueueFile): Splice[] {
  const oneLiners = moved.map(({ key, value }) => `${inline(key)}: ${inline(value)}`);
  const list = goals?.value;
  if (isFlowMap(list) && (entries.length > 0 || isFlowMap(root))) return [appendPairs(text, list, oneLiners)];
  if (isFlowMap(root)) {
    const map = `{${oneLiners.join(', ')}}`;
    return [goals ? replaceValue(goals, map) : appendPairs(text, root, [`goals: ${map}`])];
  }
  // An alias means nothing in another file, and a flow mapping's entries need not have lines of their own.
  const asTyped = index.aliases.length === 0 && !isFlowMap(index.goals?.value);
  const blocks = asTyped ? moved.map((pair) => sourceOf(index.text, pair)) : oneLiners;
  if (list?.kind === 'map' && entries.length > 0) return [appendPairs(text, list, blocks)];
  if (goals) {
    const emptied = { start: goals.key.end, end: goals.value.end, text: ':' };
    return [emptied, insertLines(text, emptied.end, blocks, `${indentAt(text, goals.key.start)}  `)];
  }
  const eol = lineBreakOf(text + index.text);
  const heading = /[^\r\n\uFEFF]/.test(text.slice(-1)) ? `${eol}goals:` : 'goals:';
  return [insert(text.length, heading + insertLines(eol, 0, blocks, '  ').text + eol)];
}

function isFlowMap(value: Value | undefined): value is MapValue & { flow: true } {
  return value?.kind === 'map' && value.flow;
}

/** YAML has forms that a splice can get wrong, and a queue must never be committed damaged. */
function confirmed(text: string, file: string, expected: Entry[]): string {
  const unplaced = (entries: Entry[]): Entry[] => entries.map((entry) => ({ ...entry, line: 0 }));
  try {
    if (isDeepStrictEqual(unplaced(parseIndex(text, file).entries), unplaced(expected))) return text;
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
  }
  const fix = 'Write each goal as "001-name: {status: not_started}", and move old goals out if it is very long.';
  throw new UsageError(`${file} cannot be edited safely in its present form. ${fix}`);
}
