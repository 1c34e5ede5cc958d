import type { Context } from '../engine/context.ts';
import { type Draft, type Event, iso, stamp } from '../engine/events.ts';
import { fold } from '../engine/fold.ts';
import { type Plan, type Planned, plan } from '../engine/plan.ts';
import { unheardReplies } from '../engine/replies.ts';
import { MINUTE_MS } from '../engine/start.ts';
import { copyState, type State } from '../engine/state.ts';
import { BellowsError, messageOf, RefusedError, ThrottledError, UsageError } from '../errors.ts';
import { Crew, type Finished } from './crew.ts';
import { type Allowance, whyNoNewItems } from './limits.ts';
import { Observer } from './observer.ts';
import { Pinger } from './pings.ts';
import type { Ports } from './ports.ts';

const HEARTBEAT_MS = 60 * MINUTE_MS;
const MAX_RACES = 100;
const MAX_REPLAYS = 3;

export interface TickOptions extends Allowance {
  issue?: string;
  /** Start nothing more, and return when the running steps have finished. */
  stopping?: AbortSignal;
  /** Stop the running steps too, and keep their work. */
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

/** Works until nothing can move or the deadline is near. */
export function tick(ports: Ports, options: TickOptions = {}): Promise<Outcome> {
  return new Tick(ports, options).run();
}

/** What a tick would do first, from the same reads and the same `decide`. It writes nothing. */
export function preview(ports: Ports, options: TickOptions = {}): Promise<Outcome> {
  return new Tick(ports, options).preview();
}

class Tick {
  private readonly ports: Ports;
  private readonly options: TickOptions;
  private readonly observer: Observer;
  private readonly crew: Crew;
  private readonly pinger: Pinger;
  private readonly startedAt: number;
  private readonly recorded: Event[] = [];
  private readonly dead = new Set<string>();
  /** Items that are left alone for the rest of this tick, with the reason. */
  private readonly skipped = new Map<string, string>();
  private readonly replays = new Map<string, number>();
  private only: string | undefined;
  private polledAt = 0;
  private error: unknown;
  /** Why no step starts, and why nothing at all is decided. Results are recorded all the same. */
  private halted: string | undefined;
  private blind: string | undefined;

  constructor(ports: Ports, options: TickOptions) {
    this.ports = ports;
    this.options = options;
    this.observer = new Observer(ports);
    this.crew = new Crew(ports, this.observer, (issue, error) => this.fail(error, issue));
    this.pinger = new Pinger(ports);
    this.startedAt = ports.clock.now();
  }

  async preview(): Promise<Outcome> {
    await this.open();
    return { plan: await this.settle([], []), recorded: [], error: this.error };
  }

  async run(): Promise<Outcome> {
    const { clock, rules } = this.ports;
    const { cancel, closing } = this.options;
    const { crew } = this;
    const pollMs = rules.config.pace.pollS * 1000;
    const onCancel = (): void => {
      this.blind = 'the tick was cancelled';
      crew.stop();
    };
    await this.open().catch((error) => {
      if (!(error instanceof ThrottledError)) throw error;
      this.fail(error);
    });
    if (cancel?.aborted) onCancel();
    cancel?.addEventListener('abort', onCancel);
    try {
      let hasWorked = false;
      for (;;) {
        await this.round().catch((error) => this.afterFailedRound(error));
        hasWorked = crew.follow() || hasWorked;
        if (this.blind && cancel?.aborted) crew.stop();
        if (crew.isBusy) {
          await crew.rest(Math.max(0, this.polledAt + pollMs - clock.now()));
          if (clock.now() >= this.polledAt + pollMs) await this.pollAgain();
        } else if (crew.finished.length === 0) {
          // While steps ran, replies may have come and children may have been made.
          if (!hasWorked) break;
          hasWorked = false;
          await this.pollAgain();
        }
      }
      const drafts = closing && !this.blind && !this.error ? await closing(this.ports.ledger.state, this.recorded) : [];
      crew.pending.push(...drafts.map((draft) => stamp(draft, clock.now())));
      return await this.close();
    } finally {
      cancel?.removeEventListener('abort', onCancel);
    }
  }

  private async close(): Promise<Outcome> {
    await this.round(true);
    await this.round(true);
    const skipped = ({ id }: { id: string }): string | undefined => this.skipped.get(id);
    const last = plan(this.context(), { pending: [], results: [], skipped });
    return { plan: last, recorded: this.recorded, error: this.error };
  }

  private async open(): Promise<void> {
    const { issue } = this.options;
    // Until the item is found, no other may be worked in its place.
    this.only = issue;
    await this.poll();
    if (issue === undefined) return;
    const known = this.ports.ledger.state.items.get(issue)?.uid;
    this.only = (await this.observer.read(known ?? issue))?.uid;
    if (!this.only) throw new UsageError(`There is no item ${JSON.stringify(issue)}. \`bellows status\` lists them.`);
  }

  /** The ledger comes first: what the tracker then shows is never older than what the ledger says of it. */
  private async poll(): Promise<void> {
    const { ledger, clock } = this.ports;
    this.polledAt = clock.now();
    await ledger.refresh();
    await Promise.all([this.observer.poll(), this.findDead()]);
    if (this.only && this.only !== this.options.issue && !this.observer.seen.has(this.only))
      await this.observer.read(this.only);
  }

  private async pollAgain(): Promise<void> {
    this.polledAt = this.ports.clock.now();
    if (!this.blind) await this.poll().catch((error) => this.fail(error));
  }

  private async findDead(): Promise<void> {
    const { ledger, me, isDead, slack } = this.ports;
    const { leases, pings } = ledger.state;
    const holders = [...leases.values(), ...(slack ? pings.values() : [])].flatMap(({ holder }) => holder ?? []);
    for (const [id, holder] of new Map(holders.map((holder) => [holder.id, holder]))) {
      if (id !== me.id && !this.dead.has(id) && (await isDead(holder))) this.dead.add(id);
    }
  }

  /** Decides and records, and decides again whenever another writer was first. */
  private async round(isLast = false): Promise<void> {
    const { ledger, clock, output } = this.ports;
    const { crew } = this;
    for (let race = 0; race < MAX_RACES; race++) {
      await this.sendPings();
      const results = [...crew.finished];
      for (const result of results) this.note(result);
      const pending = [...crew.pending];
      const planned = await this.settle(pending, results, isLast);
      if (!(await this.prepare(planned))) continue;
      for (const { item, decision } of planned.items.values()) if (decision.do === 'stop') crew.stop(item.id);

      const isUrgent =
        isLast || planned.events.length > pending.length || pending.some(({ event }) => event === 'pinged');
      const events = isUrgent ? [...planned.events] : [];
      if (events.length > 0 || isLast) events.push(...this.heartbeat(planned));
      const extras = {
        lines: results.flatMap(({ lines = [] }) => lines),
        files: Object.assign({}, ...results.map(({ files }) => files)),
      };
      if (events.length > 0 && !(await ledger.append(events, extras))) {
        await clock.sleep(clock.random() * Math.min(2000, 25 * 2 ** race));
        await this.findDead();
        continue;
      }
      if (isUrgent) crew.pending.splice(0, pending.length);
      crew.finished.splice(0, results.length);
      this.observer.expire();
      for (const event of events) {
        this.recorded.push(event);
        output.event(event);
      }
      return;
    }
    throw new BellowsError(
      `Other writers were first at the ledger ${MAX_RACES} times in a row. Run fewer ticks at once.`,
    );
  }

  /** A verdict that is paid for is worth another try at the ledger, for as long as steps are running anyway. */
  private async afterFailedRound(error: unknown): Promise<void> {
    const { crew, ports } = this;
    if (crew.isBusy && error instanceof BellowsError && !(error instanceof RefusedError)) {
      ports.output.warn(messageOf(error));
      await crew.rest(MINUTE_MS);
      return;
    }
    crew.stop();
    while (crew.isBusy) await crew.rest(MINUTE_MS);
    throw error;
  }

  /** Plans, reads in full each item that the plan would act on, and plans again, until it acts on none unread. */
  private async settle(pending: Event[], results: Finished[], isLast = false): Promise<Plan> {
    const tried = new Set<string>();
    const unsure = new Set<string>();
    const skipped = ({ id, uid }: { id: string; uid: string }): string | undefined =>
      this.blind ?? this.skipped.get(id) ?? (isLast || unsure.has(uid) ? 'is looked at again shortly' : undefined);
    for (;;) {
      const planned = plan(this.context(), { pending, results, skipped });
      const unread = [...planned.items.values()].filter((one) => acts(one) && !this.observer.isConfirmed(one.item.uid));
      if (unread.length === 0) return planned;
      await inBatches(unread, async ({ item }) => {
        // It was read a moment ago, and a step of ours has touched it since: that step's end brings a new round.
        if (tried.has(item.uid)) unsure.add(item.uid);
        else if (!this.blind) await this.observer.read(item.uid).catch((error) => this.fail(error, item.id));
        tried.add(item.uid);
      });
    }
  }

  /** False if a step that the plan starts cannot run on this machine. */
  private async prepare({ events }: Plan): Promise<boolean> {
    try {
      for (const event of events)
        if (event.event === 'lease' && event.lease.step) await this.ports.steps.prepare(event.lease);
      return true;
    } catch (error) {
      this.halt(error);
      return false;
    }
  }

  private async sendPings(): Promise<void> {
    const { ledger, clock } = this.ports;
    const { pending } = this.crew;
    if (ledger.state.pings.size === 0 && !pending.some((event) => event.event === 'sent' && event.what === 'ask'))
      return;
    const state = copyState(ledger.state);
    for (const event of pending) fold(state, event);
    const sent = await this.pinger.send(this.pinger.due(state, this.dead));
    pending.push(...sent.map((draft) => stamp(draft, clock.now())));
  }

  /** What a result means for the rest of this tick. */
  private note(result: Finished & { noted?: boolean }): void {
    if (result.noted) return;
    result.noted = true;
    if (result.kind === 'replayed') {
      const count = (this.replays.get(result.issue) ?? 0) + 1;
      this.replays.set(result.issue, count);
      if (count > MAX_REPLAYS) this.skipped.set(result.issue, 'its base keeps moving; the next tick tries again');
    }
    for (const run of result.kind === 'agent' ? result.runs : []) {
      if (!('failure' in run)) continue;
      const { kind, detail } = run.failure;
      if (kind === 'auth' || kind === 'machine') this.halt(new BellowsError(detail));
      // With no rest at all, a vendor that is down would be tried until the deadline.
      const rests = ['overloaded', 'rate-limit', 'quota'].includes(kind);
      if (rests && this.ports.rules.config.pace.breakerCooldownS < 60)
        this.skipped.set(result.issue, `${kind}: ${detail}`);
    }
  }

  private halt(error: unknown): void {
    this.error ??= error;
    this.halted = messageOf(error);
  }

  /** One bad item does not stop the rest. A service that cannot be read at all stops every decision. */
  private fail(error: unknown, issue?: string): void {
    const message = this.ports.redactor.text(messageOf(error));
    const isThrottled = error instanceof ThrottledError;
    if (isThrottled || issue === undefined) this.blind = message;
    else this.skipped.set(issue, message);
    if (isThrottled || this.error) this.ports.output.warn(issue ? `${issue}: ${message}` : message);
    else this.error = error;
  }

  private heartbeat({ state }: Plan): Event[] {
    const { clock, rules } = this.ports;
    const isDue = clock.now() - Date.parse(state.heartbeatAt ?? iso(0)) >= HEARTBEAT_MS;
    if (!isDue || this.error || this.blind) return [];
    const hasUnheard = [...this.observer.seen.values()].some(({ item }) => {
      const progress = state.items.get(item.id);
      return progress && !progress.closed && unheardReplies(progress, item.comments).length > 0;
    });
    const readUpTo = hasUnheard || rules.silent ? undefined : { [rules.tracker]: iso(this.polledAt) };
    return [stamp({ event: 'heartbeat', readUpTo }, clock.now())];
  }

  private context(): Context {
    const { rules, ledger, clock, me } = this.ports;
    const firstStage = rules.workflow.definition.stages[0]?.name ?? '';
    return {
      ...rules,
      state: ledger.state,
      now: clock.now(),
      me,
      dead: this.dead,
      seen: this.observer.seen,
      deadline: this.startedAt + rules.config.pace.maxMinutesPerTick * MINUTE_MS,
      only: this.only,
      noSteps: this.halted ?? (this.options.stopping?.aborted ? 'Bellows is stopping' : undefined),
      noNewItems: rules.workflow.definition.serial ? whyNoNewItems(this.options, this.recorded, firstStage) : undefined,
    };
  }
}

function acts({ steps, decision }: Planned): boolean {
  return steps.length > 0 || decision.do !== 'wait';
}

async function inBatches<Value>(values: Value[], task: (value: Value) => Promise<void>): Promise<void> {
  for (let at = 0; at < values.length; at += 8) await Promise.all(values.slice(at, at + 8).map(task));
}
