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

/** What a user is told of an error, and the exit code that goes with it. */
export function failureOf(
  error: unknown,
  project?: { redactor: { text(text: string): string } },
): { message: string; exitCode: number } {
  const isForeseen = error instanceof BellowsError;
  const text = isForeseen
    ? messageOf(error)
    : `Bellows has a fault. Please report it.\n${error instanceof Error ? error.stack : error}`;
  return { message: project?.redactor.text(text) ?? text, exitCode: isForeseen ? error.exitCode : 1 };
}
