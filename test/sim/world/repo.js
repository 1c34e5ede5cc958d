/**
 * A small model of git. A commit's tree is a set of edits, each made once, by an agent or a person, for one item.
 * An edit on the base that `clashes` with an item conflicts with any work on that item that does not hold it.
 */
export class Repo {
  /** Tips of the branches of items, by name. */
  branches = new Map();
  /** The ids of items whose work is kept at a ref. */
  kept = new Set();
  #commits = new Map();
  #trunk = [];
  #edits = 0;

  constructor() {
    this.#trunk.push(this.commit([]));
  }

  get tip() {
    return this.#trunk.at(-1);
  }

  advance(sha) {
    this.#trunk.push(sha);
    return sha;
  }

  edit(fields) {
    return { name: `e${++this.#edits}`, path: 'src/app.js', ...fields };
  }

  /** Holds every edit of its parents, and `edits`. */
  commit(parents, edits = []) {
    const sha = `c${this.#commits.size}`.padEnd(7, '_');
    const from = parents.map((parent) => this.#commits.get(parent));
    this.#commits.set(sha, {
      edits: new Set([...from.flatMap((commit) => [...commit.edits]), ...edits]),
      ancestors: new Set([sha, ...from.flatMap((commit) => [...commit.ancestors])]),
    });
    return sha;
  }

  edits(sha) {
    return [...this.#commits.get(sha).edits];
  }

  /** The edits that `to` has and `from` has not. */
  diff(from, to) {
    const { edits } = this.#commits.get(from);
    return this.edits(to).filter((edit) => !edits.has(edit));
  }

  isAncestor(older, newer) {
    return this.#commits.get(newer).ancestors.has(older);
  }

  /** Where `sha` leaves the base branch as that was at `tip`. */
  mergeBase(sha, tip = this.tip) {
    return this.#trunk.findLast((one) => this.isAncestor(one, sha) && this.isAncestor(one, tip));
  }

  conflicts(id, sha, other = this.tip) {
    return this.diff(sha, other).some(({ clashes }) => clashes === id) && this.diff(other, sha).length > 0;
  }

  /** Names all that a commit holds of one item's work. A clean merge or rebase leaves it the same. */
  patchOf(id, sha) {
    const own = this.edits(sha).filter(({ item }) => item === id);
    return own
      .map(({ name }) => name)
      .sort()
      .join('+');
  }

  /** The `Work` of the change from `base` to `sha`. */
  describe(base, sha) {
    const edits = this.diff(base, sha);
    const guarded = edits.filter(({ isProtected }) => isProtected);
    return {
      sha,
      base,
      change: sha,
      files: [...new Set(edits.map(({ path }) => path))],
      lines: edits.length * 10,
      guarded: guarded.length > 0 ? { paths: ['gates.json'], hash: guarded.map(({ name }) => name).join() } : undefined,
    };
  }
}
