import { execa } from 'execa';
import { findProgram } from './paths.ts';

const INSTALL = ['apt-get', 'install', '--yes', '--no-install-recommends', 'bubblewrap'];

/** Only a hosted runner is Bellows's to change: it is thrown away after the job. */
export function isHostedLinux(hostEnv: NodeJS.ProcessEnv): boolean {
  return process.platform === 'linux' && hostEnv.RUNNER_ENVIRONMENT === 'github-hosted';
}

/** Installs bubblewrap and lets it make user namespaces. Returns what went wrong, if anything did. */
export async function setUpRunner(env: Record<string, string>): Promise<string | undefined> {
  async function sudo(args: string[]): Promise<string | undefined> {
    const result = await execa('sudo', ['-n', ...args], { env, extendEnv: false, reject: false, timeout: 300_000 });
    return result.failed ? `\`sudo ${args.join(' ')}\` failed: ${result.stderr || result.shortMessage}` : undefined;
  }

  // The image's package lists are usually fresh enough, and updating them is slow.
  if (!findProgram('bwrap', env.PATH ?? '') && (await sudo(INSTALL))) {
    await sudo(['apt-get', 'update']);
    const problem = await sudo(INSTALL);
    if (problem) return problem;
  }
  return sudo(['sysctl', '-w', 'kernel.apparmor_restrict_unprivileged_userns=0']);
}
