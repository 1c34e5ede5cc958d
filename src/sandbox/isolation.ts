import type { Command } from './sandbox.ts';
import type { Tree } from './supervise.ts';
import type { View } from './view.ts';

/** One operating system's way to confine a command. */
export interface Isolation {
  /** What every command can read. */
  system: string[];
  /** What lies in `system`, or could come into view with a readable path, and must stay out of reach. */
  closed: string[];
  /** What to do when it does not start. */
  fix: string;
  start(command: Command, env: Record<string, string>, view: View): Tree;
}
