import { UsageError } from '../errors.ts';
import type { Base } from './base.ts';
import { branchIn, type Repo } from './repo.ts';

/** The branch that is checked out, if one is. */
export async function currentBranch(repo: Repo): Promise<string | undefined> {
  return branchIn(await repo.run(['symbolic-ref', '--quiet', 'HEAD']));
}

/** Why a person's checkout is not fit for committing straight to the base branch, with the fix. */
export async function whyUnfit(base: Base, current: string | undefined): Promise<string | undefined> {
  const { repo } = base.remote;
  const { branch } = base;
  if (current !== branch) {
    return `The checkout is on ${current ?? 'no branch'}, not on the base branch ${branch}. Run \`git switch ${branch}\`.`;
  }
  const [changed, tip] = await Promise.all([repo.fields(['status', '--porcelain', '-z', '--no-renames']), base.tip()]);
  if (changed.length > 0) {
    const paths = changed.slice(0, 3).map((line) => line.slice(3));
    return `The checkout is dirty (${paths.join(', ')}${changed.length > 3 ? ', …' : ''}). Commit or stash the changes.`;
  }
  if (await repo.isAncestor('HEAD', tip)) return undefined;
  if (await repo.isAncestor(tip, 'HEAD')) return `The checkout is ahead of origin/${branch}. Run \`git push\` first.`;
  return `The checkout has diverged from origin/${branch}. Run \`git pull --rebase\` and \`git push\` first.`;
}

/** Brings a person's checkout up to what a tick pushed. It is left alone if they have changed it since. */
export async function fastForward(base: Base): Promise<void> {
  const { repo } = base.remote;
  if (base.remote.isLocal || (await currentBranch(repo)) !== base.branch) return;
  await repo.run(['merge', '--ff-only', '--quiet', await base.tip()]);
}

export function noRepository(root: string): UsageError {
  return new UsageError(`${root} is not in a git repository. Run Bellows in a checkout, or \`git init\` and commit.`);
}
