import { BellowsError, ThrottledError } from '../../../src/errors.ts';
import { MINUTE, SECOND } from './clock.js';

/** One process of Bellows. All that it does to the world goes through `call`, which is where faults strike. */
export class Runner {
  isAlive = true;
  /** A stalled process is not dead: it wakes up and carries on. */
  isStalled = false;
  hasStalled = false;
  /** Whether any call of its own has failed, or it has stalled. */
  isTroubled = false;
  #held = [];
  #world;

  constructor(world, number) {
    const { random, faults, clock } = world;
    this.#world = world;
    this.name = `tick-${number}`;
    this.holder = { id: this.name, machine: 'sim', pid: number };
    this.skew = random.between(-1, 1) * (faults.skewMs ?? 0);
    this.startedAt = clock.now;
    this.isDeathKnown = !random.chance(faults.unseenDeath);
  }

  get clock() {
    const { clock, random } = this.#world;
    return {
      now: () => clock.now + this.skew,
      random: () => random.next(),
      sleep: (ms, signal) => this.sleep(ms, signal),
    };
  }

  sleep(ms, signal) {
    if (signal?.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const wake = () => {
        cancel();
        signal?.removeEventListener('abort', wake);
        this.#resume(resolve);
      };
      const cancel = this.#world.clock.after(ms, wake);
      signal?.addEventListener('abort', wake);
    });
  }

  /** `name` is `service.method`. `effect` happens at one instant, a little later. */
  call(name, effect, { writes = false } = {}) {
    const world = this.#world;
    const { random, clock } = world;
    return new Promise((resolve, reject) => {
      const fault = world.faultFor(name, writes, this);
      if (fault === 'crash before') this.crash(`before ${name}`);
      if (!this.isAlive) return;
      clock.after(random.between(20, random.chance(0.02) ? 3 * SECOND : 400), () => {
        const answer = this.#answer(name, effect, fault);
        if (fault === 'crash after') this.crash(`after ${name}`);
        if (fault === 'stall') this.stall(random.pick([1, 4, 15, 100]) * MINUTE);
        if (answer.error) world.log(this.name, `${name} fails: ${answer.error.message}`);
        this.isTroubled ||= Boolean(answer.error);
        this.#resume(() => (answer.error ? reject(answer.error) : resolve(answer.value)));
      });
    });
  }

  crash(when) {
    if (!this.isAlive) return;
    this.isAlive = false;
    this.#world.log(this.name, `is killed ${when}`);
  }

  stall(ms) {
    if (this.isStalled) return;
    Object.assign(this, { isStalled: true, hasStalled: true, isTroubled: true });
    this.#world.reach('fault: stall');
    this.#world.log(this.name, 'stalls');
    this.#world.clock.after(ms, () => this.wake());
  }

  wake() {
    if (!this.isStalled) return;
    this.isStalled = false;
    this.#world.log(this.name, 'wakes up');
    for (const task of this.#held.splice(0)) this.#resume(task);
  }

  #answer(name, effect, fault) {
    if (fault === 'throttled') return { error: new ThrottledError('slow down') };
    if (fault === 'error') return { error: new BellowsError('bad gateway') };
    try {
      const value = effect();
      if (fault !== 'lost reply') return { value };
      // A push that is tried again after a lost reply can look like a lost race.
      const looksLikeRace = name === 'ledger.write' && this.#world.random.chance(0.5);
      return looksLikeRace ? { value: undefined } : { error: new BellowsError('the reply was lost') };
    } catch (error) {
      return { error };
    }
  }

  #resume(task) {
    if (!this.isAlive) return;
    if (this.isStalled) this.#held.push(task);
    else task();
  }
}
