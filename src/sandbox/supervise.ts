import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../errors.ts';
import { Lines, Tail } from './output.ts';
import type { Command, Exit } from './sandbox.ts';

/** A command that has been started. */
export interface Tree {
  child: ChildProcessWithoutNullStreams;
  /** Kills whatever is left of it, and waits until that is gone. */
  end(): Promise<void>;
}

/** Without a sandbox a process can slip away with the pipes still open, so the wait for them has an end. */
const DRAIN_MS = 2000;
/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** What a shell answers for a program that it cannot start. */
const NOT_STARTED = 127;

/** Runs a command within its limits. */
export async function supervise(command: Command, start: () => Tree): Promise<Exit> {
  if (command.signal?.aborted) return { ended: 'cancelled', output: '' };
  const file = command.stdoutFile === undefined ? undefined : openSync(command.stdoutFile, 'w');
  const { child, end } = start();
  const closed = new Promise((resolve) => child.once('close', resolve));
  const tail = new Tail();
  const lines = command.onLine && new Lines(command.onLine);
  const limits = watchLimits(command);

  // A failure of Bellows's own, such as a full disk, still ends the tree before it is thrown.
  const broken = new Promise<never>((_, reject) => {
    child.stdout.on('data', (chunk: Buffer) => {
      limits.sawOutput();
      try {
        if (file === undefined) tail.add(chunk);
        else writeFileSync(file, chunk);
        lines?.add(chunk);
      } catch (error) {
        reject(error);
      }
    });
  });
  child.stderr.on('data', (chunk: Buffer) => {
    limits.sawOutput();
    tail.add(chunk);
  });
  // A command is free not to read its input.
  child.stdin.on('error', () => {}).end(command.input);

  const exited = once(child, 'exit').then(
    ([code]): Omit<Exit, 'output'> => ({ ended: 'exited', code: code ?? undefined }),
    (error): Omit<Exit, 'output'> => {
      tail.add(Buffer.from(messageOf(error)));
      return { ended: 'exited', code: NOT_STARTED };
    },
  );
  const exit = await Promise.race([exited, limits.reached, broken]).finally(async () => {
    limits.stop();
    await end();
    await Promise.race([closed, sleep(DRAIN_MS, undefined, { ref: false })]);
    for (const stream of child.stdio) stream?.destroy();
    if (file !== undefined) closeSync(file);
  });
  await Promise.race([broken, closed]);
  lines?.end();
  return { ...exit, output: tail.text() };
}

interface Limits {
  reached: Promise<Pick<Exit, 'ended'>>;
  sawOutput(): void;
  stop(): void;
}

function watchLimits({ timeoutMs, idleMs = Number.POSITIVE_INFINITY, signal }: Command): Limits {
  let reach: (exit: Pick<Exit, 'ended'>) => void;
  const reached = new Promise<Pick<Exit, 'ended'>>((resolve) => {
    reach = resolve;
  });
  const timeout = setTimeout(() => reach({ ended: 'timeout' }), Math.min(timeoutMs, LONGEST_TIMER_MS));
  const idle = setTimeout(() => reach({ ended: 'idle' }), Math.min(idleMs, LONGEST_TIMER_MS));
  const cancel = (): void => reach({ ended: 'cancelled' });
  signal?.addEventListener('abort', cancel);
  return {
    reached,
    sawOutput: () => idle.refresh(),
    stop(): void {
      clearTimeout(timeout);
      clearTimeout(idle);
      signal?.removeEventListener('abort', cancel);
    },
  };
}
