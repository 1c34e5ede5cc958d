import { BellowsError, RefusedError, UsageError } from '../errors.ts';
import type { Remote } from './remote.ts';

/** The branch that work starts from and ends up on. */
export class Base {
  readonly remote: Remote;
  readonly branch: string;

  constructor(remote: Remote, branch: string) {
    this.remote = remote;
    this.branch = branch;
  }

  /** Its tip as it is now, fetched. */
  async tip(): Promise<string> {
    const sha = await this.remote.tip(this.branch);
    if (sha) return sha;
    const fix = this.remote.isLocal ? 'Commit to it first' : `Push it (\`git push origin ${this.branch}\`)`;
    const where = this.remote.isLocal ? 'in this repository' : 'on origin';
    throw new UsageError(`The base branch ${this.branch} is not ${where}. ${fix}, or name another as \`base\`.`);
  }

  /** False if the branch has moved past the commit's parent. */
  async push(commit: string): Promise<boolean> {
    try {
      return await this.remote.push({ [`refs/heads/${this.branch}`]: commit });
    } catch (error) {
      if (!(error instanceof RefusedError)) throw error;
      const fix = this.remote.isLocal
        ? 'Commit or stash the changes in the checkout.'
        : `Give the token \`contents: write\`. If ${this.branch} is protected, set \`base\` to an integration branch that is not, and merge that by pull request.`;
      throw new BellowsError(`${error.message} ${fix}`);
    }
  }

  /** Whether anything but the ledger differs between two commits of the branch. */
  async hasMoved(from: string, to: string): Promise<boolean> {
    if (from === to) return false;
    const paths = await this.remote.repo.fields(['diff-tree', '--name-only', '-z', from, to]);
    return paths.some((path) => path !== 'telemetry');
  }
}
