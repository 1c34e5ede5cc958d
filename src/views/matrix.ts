import type { Overview } from './overview.ts';

const MAX_JOBS = 256;

/** A job for each item that a tick would act on now, for `strategy.matrix`. */
export function matrixOf({ items }: Overview): { include: { issue: string }[] } {
  return { include: items.flatMap(({ id, acts }) => (acts ? { issue: id } : [])).slice(0, MAX_JOBS) };
}
