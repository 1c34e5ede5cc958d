import { spawnSync } from 'node:child_process';

const PROBE = ['--unshare-user', '--unshare-pid', '--ro-bind', '/', '/', '--proc', '/proc', 'true'];

/** Whether bubblewrap starts on this machine. Tests of isolation skip without it; the rest run unsandboxed. */
export const canSandbox = spawnSync('bwrap', PROBE).status === 0;
