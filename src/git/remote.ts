import pRetry from 'p-retry';
import { BellowsError, RefusedError } from '../errors.ts';
import type { GitExit, Repo } from './repo.ts';

export interface Login {
  /** The token goes to this server only, such as `https://github.com`. */
  server: string;
  token(): Promise<string>;
}

/** Another writer got there first. */
const LOST_RACE = /\[rejected\]|cannot lock ref|failed to (?:lock|update ref)|incorrect old value|already exists/;
const NO_RIGHTS = /\b40[13]\b|Authentication failed|Permission (?:to .* )?denied|could not read Username|not found/i;
const RETRIES = { retries: 3, minTimeout: 200, factor: 3, randomize: true };
const SHARED_LISTING_MS = 250;
const SELF = 'git -c receive.denyCurrentBranch=updateInstead -c core.hooksPath=/dev/null receive-pack';

/** Counts this process's pushes. The daemon has several remotes open, and each must see what the others did. */
let pushes = 0;

/** Where refs are shared: `origin`, or with no remote the repository itself. A push that is refused changes nothing. */
export class Remote {
  readonly repo: Repo;
  private readonly login: Login | undefined;
  private readonly deepened = new Set<string>();
  private queue: Promise<unknown> = Promise.resolve();
  private listing: { tips: Promise<Map<string, string>>; until: number; pushes: number } | undefined;

  constructor(repo: Repo, login?: Login) {
    this.repo = repo;
    this.login = login;
  }

  get isLocal(): boolean {
    return this.repo.checkout.originUrl === undefined;
  }

  /** The tip of every branch. Callers within a moment of each other share one listing, unless a push came between. */
  tips(): Promise<Map<string, string>> {
    if (this.listing?.pushes === pushes && performance.now() < this.listing.until) return this.listing.tips;
    const tips = this.talk('read', ['ls-remote', '--heads', this.name]).then((text) => {
      const lines = text.split('\n').filter(Boolean);
      return new Map(lines.map((line) => line.split('\trefs/heads/').reverse() as [string, string]));
    });
    this.listing = { tips, until: performance.now() + SHARED_LISTING_MS, pushes };
    return tips;
  }

  async defaultBranch(): Promise<string | undefined> {
    const listing = await this.talk('read', ['ls-remote', '--symref', this.name, 'HEAD']);
    return /^ref: refs\/heads\/(?<branch>\S+)/.exec(listing)?.groups?.branch;
  }

  /** The branch's tip, fetched. */
  async tip(branch: string): Promise<string | undefined> {
    const sha = (await this.tips()).get(branch);
    if (sha) await this.fetchBranch(branch, sha);
    return sha;
  }

  /** Makes sure that `sha`, which is on this branch, is here. A shallow checkout takes no history that it can avoid. */
  async fetchBranch(branch: string, sha: string): Promise<void> {
    await this.serially(async () => {
      if (await this.holds(sha)) return;
      const copy = `refs/remotes/origin/${branch}`;
      const hasCopy = !this.repo.checkout.isShallow || (await this.repo.has(copy));
      await this.fetch(`+refs/heads/${branch}:${copy}`, hasCopy ? [] : ['--depth=1']);
      // The branch moved on since it was listed.
      if (!hasCopy && !(await this.holds(sha))) await this.fetch(sha, ['--depth=1']);
    });
  }

  /** The tip of a ref that is no branch, fetched. */
  async fetchRef(ref: string): Promise<string | undefined> {
    const [sha] = (await this.talk('read', ['ls-remote', this.name, ref])).split('\t');
    if (sha) await this.serially(async () => (await this.holds(sha)) || this.fetch(ref, []));
    return sha || undefined;
  }

  /** Fetches the history of a branch that a shallow checkout lacks. */
  async deepen(branch: string): Promise<void> {
    if (!this.repo.checkout.isShallow || this.isLocal || this.deepened.has(branch)) return;
    await this.serially(() =>
      this.fetch(`+refs/heads/${branch}:refs/remotes/origin/${branch}`, ['--depth=2000000000']),
    );
    this.deepened.add(branch);
  }

  /**
   * Moves every ref or none, and never by force; an empty id deletes a ref. False means that another writer was
   * first, which makes this a compare-and-swap. A refusal throws `RefusedError`.
   */
  async push(updates: Record<string, string>): Promise<boolean> {
    const specs = Object.entries(updates).map(([ref, sha]) => `${sha}:${ref}`);
    const options = [...(specs.length > 1 ? ['--atomic'] : []), ...(this.isLocal ? [`--receive-pack=${SELF}`] : [])];
    const args = ['push', '--porcelain', '--no-follow-tags', '--no-signed', '--recurse-submodules=no', ...options];
    const { code, stdout, stderr } = await this.attempt([...args, this.name, ...specs], (exit) =>
      /^!\t/m.test(exit.stdout.toString()),
    );
    pushes++;
    if (code === 0) return true;
    const rejections = stdout.toString().match(/(?<=^!\t.*\t).*/gm) ?? [];
    const remarks = stderr.match(/(?<=^remote: *)\S.*\S/gm) ?? [];
    if ([...rejections, ...remarks].some((line) => LOST_RACE.test(line))) return false;
    const why = rejections.length > 0 ? [...remarks, ...rejections].join(' ') : stderr;
    const message = `The push to ${Object.keys(updates).join(' and ')} failed: ${why.replace(/\s+/g, ' ')}`;
    throw rejections.length > 0 || NO_RIGHTS.test(stderr) ? new RefusedError(message) : new BellowsError(message);
  }

  private get name(): string {
    return this.isLocal ? this.repo.checkout.root : 'origin';
  }

  private async holds(sha: string): Promise<boolean> {
    return this.isLocal || this.repo.has(sha);
  }

  private fetch(refspec: string, options: string[]): Promise<string> {
    const quietly = ['--quiet', '--no-tags', '--no-write-fetch-head', '--recurse-submodules=no'];
    return this.talk('fetch from', ['fetch', ...quietly, ...options, 'origin', refspec]);
  }

  /** Two fetches into one repository fight over its locks. */
  private serially<Value>(task: () => Promise<Value>): Promise<Value> {
    const result = this.queue.then(task);
    this.queue = result.catch(() => undefined);
    return result;
  }

  private async talk(verb: string, args: string[]): Promise<string> {
    const { code, stdout, stderr } = await this.attempt(args, () => false);
    if (code === 0) return stdout.toString();
    const fix = 'Check the network, and that the token (`contents: write`) or your git login may use the repository.';
    throw new BellowsError(`Bellows could not ${verb} origin: ${stderr.replace(/\s+/g, ' ')} ${fix}`);
  }

  /** Tries again after a failure that is no answer. */
  private attempt(args: string[], isAnswer: (exit: GitExit) => boolean): Promise<GitExit> {
    return pRetry(
      async (attempt) => {
        const exit = await this.repo.run(args, { env: await this.credentials() });
        if (exit.code === 0 || isAnswer(exit) || NO_RIGHTS.test(exit.stderr) || attempt > RETRIES.retries) return exit;
        throw new Error(exit.stderr);
      },
      { ...RETRIES, shouldRetry: (error) => !(error instanceof BellowsError) },
    );
  }

  /** Through the environment of one command: never in a file, a URL or an argument. */
  private async credentials(): Promise<Record<string, string>> {
    const { login } = this;
    if (!login || !this.repo.checkout.originUrl?.startsWith(`${login.server}/`)) return {};
    const key = `http.${login.server}/.extraheader`;
    const basic = Buffer.from(`x-access-token:${await login.token()}`).toString('base64');
    return {
      GIT_CONFIG_COUNT: '2',
      // An empty value drops a header that the checkout persisted: GitHub refuses two.
      GIT_CONFIG_KEY_0: key,
      GIT_CONFIG_VALUE_0: '',
      GIT_CONFIG_KEY_1: key,
      GIT_CONFIG_VALUE_1: `AUTHORIZATION: basic ${basic}`,
    };
  }
}
