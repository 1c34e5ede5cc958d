/** What a service showed a moment ago, for the replica that lags behind it. */
export class Past {
  #snapshots = new Map();
  #world;

  constructor(world) {
    this.#world = world;
  }

  /** Call before each change. */
  keep(key, snapshot) {
    const { faults, clock } = this.#world;
    if (!faults.staleRead) return;
    if (!this.#snapshots.has(key)) this.#snapshots.set(key, []);
    this.#snapshots.get(key).push({ until: clock.now, value: snapshot() });
  }

  /** The time that the next read shows. */
  asOf() {
    const { faults, clock, random } = this.#world;
    return random.chance(faults.staleRead) ? clock.now - random.between(1, MAX_LAG_MS) : clock.now;
  }

  /** Nothing if it has not changed since. */
  at(key, time) {
    const snapshot = this.#snapshots.get(key)?.find(({ until }) => until > time);
    if (!snapshot) return undefined;
    this.#world.reach('fault: stale read');
    this.#world.log('a replica', `shows ${key} as it was ${this.#world.clock.now - time} ms ago`);
    return snapshot.value;
  }
}

export const MAX_LAG_MS = 15_000;
