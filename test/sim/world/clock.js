export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;

/** Virtual time. One thing happens at a time, and every promise that it settles runs before the next. */
export class Clock {
  /** Latest first. Of two that are due at once, the one that was set first runs first. */
  #timers = [];

  constructor(now) {
    this.now = now;
  }

  /** Returns a function that cancels the timer. */
  after(ms, task) {
    const timer = { at: this.now + Math.ceil(ms), task };
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
    return () => {
      timer.task = undefined;
    };
  }

  /** Runs timers up to that time, or until there are none, for as long as `goOn` says so. */
  async run(until, goOn) {
    await settle();
    while (this.#timers.length > 0 && this.#timers.at(-1).at <= until && goOn()) {
      const { at, task } = this.#timers.pop();
      if (!task) continue;
      this.now = at;
      task();
      await settle();
    }
    if (until < Infinity && goOn()) this.now = until;
  }
}

/** Set from within a promise job, `nextTick` runs once no promise job is left. */
function settle() {
  return new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));
}
