import { spawnSync } from 'node:child_process';
import { devNull } from 'node:os';

const ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'GitHub',
  GIT_AUTHOR_EMAIL: 'github@example.com',
  GIT_COMMITTER_NAME: 'GitHub',
  GIT_COMMITTER_EMAIL: 'github@example.com',
};

/** What git prints in a bare repository, or undefined if it exits with 1, which is its "no". */
export function git(origin, args, input) {
  const { status, stdout, stderr } = spawnSync('git', ['--git-dir', origin, ...args], {
    env: ENV,
    encoding: 'utf8',
    input,
  });
  if (status !== 0 && status !== 1) throw new Error(`git ${args.join(' ')}: ${stderr}`);
  return status === 0 ? stdout.trim() : undefined;
}

export function tipOf(origin, branch) {
  return git(origin, ['rev-parse', '--quiet', '--verify', `refs/heads/${branch}`]);
}

/** Undefined if the two conflict. */
export function mergedTree(origin, base, head) {
  return git(origin, ['merge-tree', '--write-tree', base, head]);
}
