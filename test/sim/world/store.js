import { CHECKPOINT_FILE } from '../../../src/ledger/checkpoint.ts';
import { EVENTS_FILE } from '../../../src/ledger/ledger.ts';

/** The ledger's branch: versions of a set of files, with compare-and-swap. */
export class LedgerBranch {
  #versions = [];
  #archives = [];
  #world;

  constructor(world) {
    this.#world = world;
  }

  /** The `Store` of one runner. */
  portFor(runner) {
    const { head, read, archive } = this.direct(runner);
    return {
      head: () => runner.call('ledger.head', head),
      read: async (version, paths) => read(version, paths),
      write: (parent, change) =>
        runner.call('ledger.write', () => this.#write(runner, parent, change), { writes: true }),
      archive: (number) => runner.call('ledger.archive', () => archive(number)),
    };
  }

  /** A store with no faults and no delay. */
  direct(writer, hidden) {
    return {
      head: () => this.#head(),
      read: (version, paths) => paths.map((path) => (path === hidden ? undefined : this.#versions[version][path])),
      write: (parent, change) => this.#write(writer, parent, change),
      archive: (number) => this.#archives[number - 1],
    };
  }

  /** What a person or another script might commit to the branch. */
  tamper(how) {
    const files = { ...this.#versions.at(-1) };
    const tail = files[EVENTS_FILE];
    if (tail === undefined) return;
    const older = this.#versions[this.#versions.length >> 1];
    const changes = {
      'checkpoint deleted': { [CHECKPOINT_FILE]: undefined },
      'checkpoint stale': { [CHECKPOINT_FILE]: older[CHECKPOINT_FILE] },
      'line torn': { [EVENTS_FILE]: `${tail}{"v":1,"ts":"20` },
      'line foreign': { [EVENTS_FILE]: `${tail}{"event":"pause","by":"a script"}\n` },
    };
    this.#versions.push({ ...files, ...changes[how] });
    this.#world.reach(`ledger: ${how}`);
    this.#world.log('someone', `changes the ledger's branch: ${how}`);
  }

  #head() {
    return this.#versions.length > 0 ? String(this.#versions.length - 1) : undefined;
  }

  #write(runner, parent, { files, archive }) {
    const world = this.#world;
    if (parent !== this.#head()) {
      world.reach('ledger: race lost');
      world.log(runner.name, 'loses a race for the ledger');
      return undefined;
    }
    const before = this.#versions.at(-1)?.[EVENTS_FILE] ?? '';
    const after = files[EVENTS_FILE];
    if (archive) {
      this.#archives[archive.number - 1] = archive.text;
      world.reach('ledger: rolled');
    }
    const isWhole = archive
      ? archive.text === before && archive.number === this.#archives.length
      : after.slice(0, before.length) === before;
    if (!isWhole) world.fail('lost-event', 'a write changed or dropped events that were in the ledger');
    this.#versions.push({ ...this.#versions.at(-1), ...files });
    for (const line of after.slice(archive ? 0 : before.length).split('\n')) {
      if (line) world.tell('recorded', { runner, event: JSON.parse(line) });
    }
    return this.#head();
  }
}
