import { type ChildProcessWithoutNullStreams, spawn, spawnSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Isolation } from './isolation.ts';
import { findProgram } from './paths.ts';
import type { Command } from './sandbox.ts';
import type { Tree } from './supervise.ts';
import type { Rule, View } from './view.ts';

const SYSTEM = [
  ...['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/etc', '/nix/store', '/var/cache/fontconfig'],
  // Build tools size their thread pools and heaps by these.
  ...['/sys/devices/system/cpu', '/sys/fs/cgroup'],
  // Often a symlink into /run.
  '/etc/resolv.conf',
];

const FIX =
  'Install bubblewrap (`sudo apt-get install bubblewrap`). On Ubuntu 24.04 and later, also run ' +
  '`sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`. A container must allow user namespaces.';

/** Root is given another id inside: `claude` and browsers refuse to work as root. */
const UID = process.getuid?.() || 1000;
const GID = process.getgid?.() || 1000;

/** The kernel lets the real root write these, whatever its id and capabilities inside, and some of them run programs. */
const KERNEL_SETTINGS = ['/proc/sys', '/proc/sysrq-trigger', '/proc/irq', '/proc/bus'];

export function bubblewrap(path: string): Isolation {
  return {
    system: SYSTEM,
    closed: ['/run', '/var/run', '/var/tmp', ...privateSettings()],
    fix: FIX,
    start: (command, env, view) => start(findProgram('bwrap', path) ?? 'bwrap', command, env, view),
  };
}

/** Under another id or not, a command may read whatever Bellows's user may: for root, /etc/shadow and the host's keys. */
function privateSettings(): string[] {
  const found = spawnSync('find', ['/etc', '!', '-type', 'l', '!', '-perm', '-004', '-prune', '-print0'], {
    env: { PATH: '/usr/bin:/bin:/run/current-system/sw/bin' },
    encoding: 'utf8',
  });
  if (found.error) throw found.error;
  return found.stdout.split('\0').filter(Boolean);
}

function start(bwrap: string, command: Command, env: Record<string, string>, view: View): Tree {
  const args = [
    ['--unshare-user', '--unshare-pid', '--unshare-ipc', '--unshare-uts', '--unshare-cgroup-try'],
    ['--uid', String(UID), '--gid', String(GID), '--cap-drop', 'ALL', '--new-session', '--die-with-parent'],
    ['--tmpfs', '/tmp', '--tmpfs', '/var/tmp'],
    ...view.rules.map(mount),
    ...view.links.map((link) => ['--symlink', link.target, link.path]),
    ['--proc', '/proc', '--dev', '/dev', '--ro-bind-data', '4', '/etc/passwd', '--remount-ro', '/'],
    process.getuid?.() === 0 ? KERNEL_SETTINGS.flatMap((path) => ['--ro-bind-try', path, path]) : [],
    ['--info-fd', '3', '--chdir', command.cwd, '--'],
    command.argv,
  ].flat();
  // bubblewrap stays inside as process 1, where its environment can be read: it gets no more than the command does.
  const child = spawn(bwrap, args, {
    cwd: '/',
    env,
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe', 'pipe'],
  }) as ChildProcessWithoutNullStreams;
  const [info, passwd] = child.stdio.slice(3) as [Duplex, Duplex];
  // Java and ssh take the home from here and not from HOME.
  passwd.on('error', () => {}).end(`bellows:x:${UID}:${GID}:Bellows:${command.home}:/bin/bash\n`);
  const started = text(info).catch(() => '');

  return {
    child,
    async end(): Promise<void> {
      const init = /"child-pid": (?<pid>\d+)/.exec(await started)?.groups?.pid;
      // Process 1 dies last in its namespace, after the kernel has ended all the others.
      while (init && killIfAlive(Number(init))) await sleep(1);
      child.kill('SIGKILL');
    },
  };
}

function mount({ path, access }: Rule): string[] {
  if (access !== 'none') return [access === 'write' ? '--bind' : '--ro-bind-try', path, path];
  return statSync(path).isDirectory() ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
}

/** A zombie counts as dead: in a container there may be nobody to collect it. */
function killIfAlive(pid: number): boolean {
  try {
    return !/^State:\s+Z/m.test(readFileSync(`/proc/${pid}/status`, 'utf8')) && process.kill(pid, 'SIGKILL');
  } catch {
    return false;
  }
}
