/** A failure whose message is complete for a user: what is wrong, where, and what to do. */
export class BellowsError extends Error {
  readonly exitCode: 1 | 2 = 1;
}

/** Bad usage, or a mistake in a file that the user wrote. */
export class UsageError extends BellowsError {
  override readonly exitCode = 2;
}

/** A service asked us to slow down. The tick makes no more calls to it, and the next tick goes on. */
export class ThrottledError extends BellowsError {}

/** A service refused one write for good (a locked or archived issue), so repeating it is pointless. */
export class RefusedError extends BellowsError {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
