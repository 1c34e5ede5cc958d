import { countOf, type Fields, fieldsOf, listOf, modelOf, namesOf, shown, snakeCase, textOf } from './fields.ts';
import { fail, type Pair, readYaml, type Value } from './yaml.ts';

export const GOALS_FOLDER = 'docs/goals';
export const INDEX_FILE = `${GOALS_FOLDER}/index.yaml`;
export const ARCHIVE_FILE = `${GOALS_FOLDER}/archive.yaml`;

/** An id becomes a file name and part of a git ref. */
const ID = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.+-]*$/u;
const MAX_ID_BYTES = 200;

/** What `git check-ref-format --branch` refuses. */
const NO_BRANCH = /^[-/.]|^(?:@|HEAD)$|[\p{Cc}\s~^:?*[\\]|\.\.|@\{|\/[/.]|\.lock(?:\/|$)|[/.]$/u;

export interface Index {
  config: QueueConfig;
  entries: Entry[];
}

export interface QueueConfig {
  base?: string;
  model?: string;
  skills: string[];
  verify: string[];
  maxGoals?: number;
  maxIterations?: number;
}

export interface Entry {
  id: string;
  line: number;
  /** In snake case, known or not. Empty when the entry has none. */
  status: string;
  /** 2 is high, 3 is normal, 4 is low. */
  priority: number;
  dependsOn: string[];
  base?: string;
  reason?: string;
}

/** Reads `index.yaml`, or `archive.yaml`, which has the same form. */
export function parseIndex(text: string, file = INDEX_FILE): Index {
  const { root } = readYaml(text, file);
  const top = fieldsOf(root, 'the file');
  const config = fieldsOf(top.get('config')?.value, 'config');
  // Unknown keys are ignored, so a mistyped or indented `goals:` would otherwise pass for a drained queue.
  const stray = config.get('goals') ?? [...top.values()].find((pair) => pair !== top.get('config'));
  if (stray && !top.has('goals')) {
    fail(stray.key, `found ${shown(stray.name)} but no list of goals. Put them under "goals:", at the left margin.`);
  }
  return { config: readConfig(config), entries: entryPairs(top.get('goals')?.value).map(readEntry) };
}

function readConfig(config: Fields): QueueConfig {
  const budget = fieldsOf(config.get('budget')?.value, 'budget');
  return {
    base: branchOf(config.get('base')),
    model: modelOf(config.get('model')),
    skills: namesOf(config.get('skills')),
    verify: listOf(config.get('verify')),
    maxGoals: countOf(budget.get('max_goals_per_session')),
    maxIterations: countOf(budget.get('max_iterations')),
  };
}

/** The pairs under `goals`, each with a sound id of its own. */
export function entryPairs(goals: Value | undefined): Pair[] {
  if (!goals || goals.kind === 'none' || (goals.kind === 'list' && goals.items.length === 0)) return [];
  if (goals.kind !== 'map') fail(goals, 'goals must be a mapping. Write each as "001-name: {status: not_started}".');
  const seen = new Map<string, Value>();
  for (const { name, key } of goals.pairs) {
    if (!ID.test(name) || NO_BRANCH.test(name) || Buffer.byteLength(name) > MAX_ID_BYTES) {
      const rule = `Use up to ${MAX_ID_BYTES} letters, digits and dashes, with no dash first, as in 001-export-csv.`;
      fail(key, `${shown(name)} cannot be a goal's id, which names a file and a git ref. ${rule}`);
    }
    // Ids that differ only in case would share one file on macOS and Windows.
    const twin = seen.get(name.toLowerCase());
    if (twin) fail(key, `duplicate id ${name}: line ${twin.line} has it too. Remove or rename one.`);
    seen.set(name.toLowerCase(), key);
  }
  return goals.pairs;
}

function readEntry({ name, key, value }: Pair): Entry {
  if (value.kind === 'text' || value.kind === 'list') {
    fail(key, `the entry of ${name} must be a mapping. Write it as "${name}: {status: not_started}".`);
  }
  const fields = fieldsOf(value, name);
  const priority = textOf(fields.get('priority'))?.toLowerCase();
  return {
    id: name,
    line: key.line,
    status: snakeCase(textOf(fields.get('status')) ?? ''),
    priority: priority === 'high' ? 2 : priority === 'low' ? 4 : 3,
    dependsOn: namesOf(fields.get('depends_on')),
    base: branchOf(fields.get('base')),
    reason: reasonOf(fields.get('reason')),
  };
}

/** Exactly as written, so that a caller can tell whether the reason that it holds is already there. */
function reasonOf(pair: Pair | undefined): string | undefined {
  return pair?.value.kind === 'text' ? pair.value.text || undefined : textOf(pair);
}

function branchOf(pair: Pair | undefined): string | undefined {
  const name = textOf(pair);
  if (pair && name && NO_BRANCH.test(name)) {
    fail(pair.value, `base ${shown(name)} is not a branch name. Name a branch, such as main.`);
  }
  return name;
}
