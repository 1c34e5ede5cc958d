import { BellowsError } from '../../../src/errors.ts';

const CLOSED = { completed: 'done', retired: 'cancelled' };
const CONTRACT = { skills: [], verify: ['npm test'], acceptance: [], alreadyCorrect: false };

/** A goals queue: no clock, no comments, and every change is a commit on the base branch. */
export class Goals {
  ids = [];
  #goals = new Map();
  #world;

  constructor(world) {
    this.#world = world;
  }

  add({ body, priority, blockedBy }) {
    const id = `00${this.ids.length + 1}-goal`;
    this.ids.push(id);
    this.#goals.set(id, { id, status: 'not_started', body, priority, dependsOn: blockedBy, contract: CONTRACT });
    return id;
  }

  get(id) {
    const { status, body, priority, dependsOn, reason } = this.#goals.get(id);
    const blockers = dependsOn.map((uid) => ({ id: uid, uid, closed: CLOSED[this.#goals.get(uid).status] }));
    const blank = { createdAt: '', updatedAt: '', labels: [], invited: true, byMember: true, comments: [] };
    const standing = { state: status, closed: CLOSED[status], reason };
    return { ...blank, ...standing, id, uid: id, title: id, body, priority, blockers, contract: CONTRACT };
  }

  set(id, fields, onto = this.#world.repo.tip) {
    const { repo } = this.#world;
    this.#goals.set(id, { ...this.#goals.get(id), ...fields });
    repo.advance(repo.commit([onto]));
  }

  /** As the real one does, it changes a status only if that is still what its latest read showed. */
  portFor(runner) {
    const world = this.#world;
    let latest = new Map();
    const load = (name, pick) =>
      runner.call(name, () => {
        latest = new Map(this.#goals);
        return pick();
      });
    const move = (id, { to, reason }, onto) => {
      const before = this.get(id);
      this.set(id, { status: to, reason: to === 'blocked' ? reason : undefined }, onto);
      world.tell('moved', { runner, id, before, to, finished: to === 'completed' });
    };
    return {
      list: () => load('git.list', () => this.ids.map((id) => this.get(id))),
      read: (id) =>
        load('git.read', () => {
          world.tell('read', { runner, id, asOf: world.clock.now });
          return this.get(id);
        }),
      move: (id, wanted) => {
        const expected = latest.get(id)?.status;
        const effect = () => {
          const { status } = this.#goals.get(id);
          if (status === wanted.to) return '';
          if (status !== expected) throw new BellowsError(`Someone changed the status of ${id} meanwhile.`);
          move(id, wanted);
          return '';
        };
        return runner.call('git.move', effect, { writes: true });
      },
      moveOnto: (id, wanted, commit) => {
        const effect = () => {
          if (this.#goals.get(id).status !== 'in_progress') throw new BellowsError(`${id} is no longer in_progress.`);
          if (!world.repo.isAncestor(world.repo.tip, commit)) return false;
          world.tell('landed', { runner, id, commit });
          move(id, wanted, commit);
          return true;
        };
        return runner.call('git.moveOnto', effect, { writes: true });
      },
      archive: async () => {},
      load: () =>
        load('git.load', () => ({ queue: { goals: [...this.#goals.values()], archived: new Map(), faults: [] } })),
    };
  }
}
