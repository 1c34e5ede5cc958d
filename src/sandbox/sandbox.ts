/** The one way in which agents, and the code that they wrote, are started. */
export interface Sandbox {
  /** False when `sandbox.enabled` is. */
  readonly isolated?: boolean;
  /** Never rejects for what the command does. When it resolves, the command's whole process tree is gone. */
  run(command: Command): Promise<Exit>;
}

export interface Command {
  argv: string[];
  /** Writable. */
  cwd: string;
  /** A throw-away HOME that exists already. Writable. */
  home: string;
  /** More folders for this command: a package cache to write, an object store to read. */
  writable?: string[];
  readable?: string[];
  /** Added to the allowlisted environment. */
  env?: Record<string, string>;
  input?: string;
  timeoutMs: number;
  /** Ends a command that prints nothing for this long. */
  idleMs?: number;
  signal?: AbortSignal;
  /** Gets each line of standard output, cut at 4 MB. */
  onLine?: (line: string) => void;
  /** Standard output goes to this file, which Bellows opens, instead of to `output`. */
  stdoutFile?: string;
}

export interface Exit {
  ended: 'exited' | 'timeout' | 'idle' | 'cancelled';
  /** Absent when a signal ended it. */
  code?: number;
  /** The end of what it printed on both streams. */
  output: string;
}
