/** Keeps what several rules need to look back on, and notes which paths a schedule reaches. */
export function keepHistory(world) {
  const touchedAt = new Map();
  Object.assign(world, {
    begun: new Set(),
    finished: new Set(),
    leasesEndAt: new Map(),
    wasTouched: (id, since) => touchedAt.get(id) >= since,
  });
  return {
    personActed: ({ id }) => touchedAt.set(id, world.clock.now),
    moved({ id, finished }) {
      if (finished) world.finished.add(id);
      else world.finished.delete(id);
    },
    runStarted({ id, kind }) {
      world.begun.add(id);
      world.reach(`step: ${kind}`);
      const awake = world.liveRunners.filter(({ isStalled }) => !isStalled).length;
      if (awake > 1) world.reach(`ticks: ${awake} at once`);
    },
    runEnded: ({ wasStopped }) => wasStopped && world.reach('engine: a running step is stopped'),
    childMade: () => world.reach('engine: a child is made'),
    recorded({ event }) {
      if (event.event === 'take') world.finished.delete(event.issue);
      if (event.event === 'lease') world.leasesEndAt.set(event.lease.gen, Date.parse(event.lease.until));
      if (event.event === 'release') world.leasesEndAt.delete(event.gen);
      const path = pathOf(event);
      if (path) world.reach(path);
    },
  };
}

function pathOf({ event, gate, decision, restarts, last, detail, topic }) {
  if (event === 'gate') return decision === 'asked' ? `gate: ${gate}` : `reply: ${decision}`;
  if (event === 'deploy') return `deploy: ${decision}`;
  if (event === 'notice') return `notice: ${topic.split(':')[0]}`;
  if (restarts) return 'engine: restart';
  if (last === 'lost') return "engine: a dead runner's step is taken over";
  if (event === 'error' && detail.includes('was dropped')) return 'engine: a late result is dropped';
  return ['rework', 'recheck', 'reset', 'reopened', 'breaker', 'done'].includes(event) ? `engine: ${event}` : undefined;
}
