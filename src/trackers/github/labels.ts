import type { TrackerOptions } from '../tracker.ts';

type Stages = TrackerOptions['stages'];

const STAGE_PREFIX = 'bellows:';
const PRIORITIES = ['urgent', 'high', 'medium', 'low'];

export function labelsOf(issue: { labels: (string | { name?: string })[] }): string[] {
  return issue.labels.map((label) => (typeof label === 'string' ? label : (label.name ?? '')));
}

/** GitHub ignores letter case in labels, and people put a space after the colon. */
export function isSameLabel(a: string, b: string): boolean {
  return plain(a) === plain(b);
}

function plain(label: string): string {
  return label.toLowerCase().replace(/: +/, ':');
}

export function isStageLabel(label: string): boolean {
  return plain(label).startsWith(STAGE_PREFIX);
}

export function stageLabel(stages: Stages, name: string): string {
  return STAGE_PREFIX + (stages.find((stage) => stage.name === name)?.state ?? name);
}

/**
 * Of several stage labels, the last one in `history` wins. With no history it is the earliest stage:
 * a move back must be noticed, and a move forward skips nothing anyway.
 */
export function stateOf(stages: Stages, labels: string[], history: string[]): string {
  const present = labels.filter(isStageLabel);
  const preferred = [...history.toReversed(), ...stages.map(({ state }) => STAGE_PREFIX + state), ...present];
  const label = preferred.find((candidate) => present.some((other) => isSameLabel(candidate, other)));
  if (!label) return '';
  const stage = stages.find(({ state }) => isSameLabel(STAGE_PREFIX + state, label));
  return stage?.name ?? label.slice(STAGE_PREFIX.length).trim();
}

export function priorityOf(labels: string[]): number {
  const index = PRIORITIES.findIndex((name) => labels.some((label) => isSameLabel(label, `priority:${name}`)));
  return index < 0 ? PRIORITIES.length + 1 : index + 1;
}

export function priorityLabels(priority: number): string[] {
  const name = PRIORITIES[priority - 1];
  return name ? [`priority:${name}`] : [];
}
