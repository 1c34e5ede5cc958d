import type { Isolation } from './isolation.ts';
import { startTracked } from './tracked.ts';
import type { Access, View } from './view.ts';

const SYSTEM = [
  ...['/usr', '/bin', '/sbin', '/etc', '/System', '/Library', '/Applications', '/nix/store'],
  ...['/var/db/timezone', '/var/db/dyld', '/var/select', '/var/run/resolv.conf'],
];

/** The last rule that matches decides. */
const BASE = `(version 1)
(allow default)
(deny file-read* file-write*)
(allow file-read-metadata)
(allow file-read* (literal "/"))
(allow file-read* (subpath "/dev"))
(allow file-write* (literal "/dev/null") (literal "/dev/ptmx") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(deny signal process-info*)
(allow signal process-info* (target same-sandbox))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(deny appleevent-send lsopen job-creation)
(deny mach-lookup (global-name "com.apple.SecurityServer") (global-name "com.apple.pasteboard.1"))
(deny network-outbound (remote unix-socket))
(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))`;

const RULES: Record<Access, (where: string) => string> = {
  read: (where) => `(allow file-read* ${where})\n(deny file-write* ${where})`,
  write: (where) => `(allow file-read* file-write* ${where})\n(allow network-outbound (remote unix-socket ${where}))`,
  none: (where) => `(deny file-read-data file-write* ${where})`,
};

/** macOS's `sandbox-exec`. */
export const seatbelt: Isolation = {
  system: SYSTEM,
  closed: ['/System/Volumes/Data', '/Library/Keychains'],
  fix: 'It needs /usr/bin/sandbox-exec, which does not start inside another sandbox.',
  start(command, env, view) {
    // There is no private /tmp here, and the shared one is closed.
    const temp = { TMPDIR: command.home, CLAUDE_CODE_TMPDIR: command.home };
    const argv = ['/usr/bin/sandbox-exec', '-p', profileOf(view), '--', ...command.argv];
    return startTracked(argv, command.cwd, { ...env, ...temp });
  },
};

function profileOf({ rules }: View): string {
  return [BASE, ...rules.map((rule) => RULES[rule.access](`(subpath ${JSON.stringify(rule.path)})`))].join('\n');
}
