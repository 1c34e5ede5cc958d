import type { Overview } from './overview.ts';

const MAX_JOBS = 256;

/** A job for each item that a tick would act on now, for `strategy.matrix`. Upkeep needs a job too, for any item. */
export function matrixOf({ items, hasUpkeep }: Overview): { include: { issue: string }[] } {
  const ready = items.filter(({ acts }) => acts);
  const chosen = ready.length === 0 && hasUpkeep ? items.slice(0, 1) : ready.slice(0, MAX_JOBS);
  return { include: chosen.map(({ id }) => ({ issue: id })) };
}
