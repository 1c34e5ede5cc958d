import { type Draft, type Event, stamp } from '../engine/events.ts';
import type { Plan } from '../engine/plan.ts';
import type { State } from '../engine/state.ts';
import { BellowsError, messageOf, RefusedError, ThrottledError } from '../errors.ts';
import { Crew } from './crew.ts';
import { Planner, type PlanOptions } from './planner.ts';
import type { Ports } from './ports.ts';
import { Recorder } from './recorder.ts';
import { Troubles } from './troubles.ts';

/** The waits before more tries at a ledger that cannot be reached, when there is a paid-for result to record. */
const LEDGER_WAITS_MS = [2000, 10_000, 30_000, 60_000, 120_000];

export interface TickOptions extends PlanOptions {
  /** Stop the running steps, and keep their work. */
  cancel?: AbortSignal;
  /** Events to record once nothing more can move. */
  closing?: (state: State, recorded: Event[]) => Promise<Draft[]>;
}

export interface Outcome {
  /** What the next tick would do first. */
  plan: Plan;
  recorded: Event[];
  /** The first thing that Bellows could not do. */
  error?: unknown;
}

/** What a tick would do first, from the same reads and the same `decide`. It writes nothing. */
export async function preview(ports: Ports, options: PlanOptions = {}): Promise<Outcome> {
  const troubles = new Troubles(ports);
  const planner = new Planner(ports, options, troubles);
  await planner.poll();
  return { plan: await planner.settle(), recorded: [], error: troubles.outcome };
}

/** Works until nothing can move or the deadline is near. */
export async function tick(ports: Ports, options: TickOptions = {}): Promise<Outcome> {
  const { clock, ledger, rules, output } = ports;
  const { cancel, closing } = options;
  const troubles = new Troubles(ports);
  const planner = new Planner(ports, options, troubles);
  const crew = new Crew(ports, planner.observer, troubles);
  const recorder = new Recorder(ports, planner, crew, troubles);
  const pollMs = rules.config.pace.pollS * 1000;

  function onCancel(): void {
    troubles.silence('the tick was cancelled');
    crew.dismiss();
  }

  async function poll(): Promise<void> {
    planner.polledAt = clock.now();
    if (!troubles.isSilenced) troubles.polled(await planner.poll().catch((error) => error));
  }

  async function record(): Promise<void> {
    for (let failures = 0; ; failures++) {
      try {
        return await recorder.round();
      } catch (error) {
        const isPassing = error instanceof BellowsError && !(error instanceof RefusedError) && !cancel?.aborted;
        const isWorthIt = crew.isBusy || (crew.finished.length > 0 && failures < LEDGER_WAITS_MS.length);
        if (!isPassing || !isWorthIt) throw error;
        output.warn(`${messageOf(error)} Bellows will try again.`);
        await clock.sleep(LEDGER_WAITS_MS[failures] ?? Math.max(...LEDGER_WAITS_MS), cancel);
      }
    }
  }

  async function work(): Promise<void> {
    let hasWorked = false;
    for (;;) {
      await record();
      hasWorked = crew.follow() || hasWorked;
      if (crew.isBusy) {
        await crew.rest(planner.polledAt + pollMs - clock.now());
        if (clock.now() >= planner.polledAt + pollMs) await poll();
      } else if (crew.finished.length === 0) {
        if (!hasWorked) return;
        // While steps ran, replies may have come and children may have been made.
        hasWorked = false;
        await poll();
      }
    }
  }

  await planner.poll().catch((error) => {
    if (!(error instanceof ThrottledError)) throw error;
    troubles.polled(error);
  });
  if (cancel?.aborted) onCancel();
  cancel?.addEventListener('abort', onCancel);
  try {
    await work();
  } finally {
    cancel?.removeEventListener('abort', onCancel);
    crew.dismiss();
    while (crew.isBusy) await crew.rest(pollMs);
  }
  const drafts = closing && !troubles.blind && !troubles.error ? await closing(ledger.state, planner.recorded) : [];
  crew.pending.push(...drafts.map((draft) => stamp(draft, clock.now())));
  await recorder.round(true);
  // The pings of what was recorded just now.
  if (drafts.length > 0) await recorder.round(true);
  return { plan: planner.plan(), recorded: planner.recorded, error: troubles.outcome };
}
