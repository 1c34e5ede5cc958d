import { type Event, iso, stamp } from '../engine/events.ts';
import type { Plan } from '../engine/plan.ts';
import { unheardReplies } from '../engine/replies.ts';
import { MINUTE_MS } from '../engine/start.ts';
import { BellowsError } from '../errors.ts';
import type { Extras } from '../ledger/ledger.ts';
import type { Crew, Finished } from './crew.ts';
import { Pinger } from './pings.ts';
import type { Planner } from './planner.ts';
import type { Ports } from './ports.ts';
import type { Troubles } from './troubles.ts';

const HEARTBEAT_MS = 60 * MINUTE_MS;
const MAX_RACES = 100;

/** Turns plans into ledger commits. One step's end and the next one's claim go into the same commit. */
export class Recorder {
  private readonly ports: Ports;
  private readonly planner: Planner;
  private readonly crew: Crew;
  private readonly troubles: Troubles;
  private readonly pinger: Pinger;

  constructor(ports: Ports, planner: Planner, crew: Crew, troubles: Troubles) {
    this.ports = ports;
    this.planner = planner;
    this.crew = crew;
    this.troubles = troubles;
    this.pinger = new Pinger(ports);
  }

  /** Decides and records, and decides again whenever another writer was first. The last round only records. */
  async round(isLast = false): Promise<void> {
    const { crew, planner } = this;
    const { ledger, clock, output } = this.ports;
    for (let race = 0; race < MAX_RACES; race++) {
      crew.pending.push(...(await this.pinger.send(crew.pending, planner.dead)));
      const [pending, results] = [[...crew.pending], [...crew.finished]];
      const planned = isLast
        ? planner.plan(pending, results, () => 'the tick is over')
        : await planner.settle(pending, results);
      if (!(await this.prepare(planned))) continue;
      for (const { item, decision } of planned.items.values()) if (decision.do === 'stop') crew.stop(item.id);

      // What was sent to the tracker can wait for the next commit, since sending it again does no harm.
      const isDue = isLast || planned.events.length > pending.length || pending.some(({ event }) => event === 'pinged');
      const events = isDue ? [...planned.events, ...this.heartbeat(planned)] : [];
      if (events.length > 0 && !(await ledger.append(events, extrasOf(results)))) {
        await clock.sleep(clock.random() * Math.min(2000, 25 * 2 ** race));
        await planner.findDead();
        continue;
      }
      if (isDue) crew.pending.splice(0, pending.length);
      crew.finished.splice(0, results.length);
      planner.observer.expire();
      for (const event of events) {
        planner.recorded.push(event);
        output.event(event);
      }
      return;
    }
    throw new BellowsError(
      `Other writers were first at the ledger ${MAX_RACES} times in a row. Run fewer ticks at once.`,
    );
  }

  /** False if a step that the plan starts cannot run on this machine. */
  private async prepare({ events }: Plan): Promise<boolean> {
    try {
      for (const event of events)
        if (event.event === 'lease' && event.lease.step) await this.ports.steps.prepare(event.lease);
      return true;
    } catch (error) {
      this.troubles.halt(error);
      return false;
    }
  }

  /** It also moves on the time from which comments are listed, once every reply before that has been dealt with. */
  private heartbeat({ state }: Plan): Event[] {
    const { clock, rules } = this.ports;
    const isDue = clock.now() - Date.parse(state.heartbeatAt ?? iso(0)) >= HEARTBEAT_MS;
    if (!isDue || this.troubles.error || this.troubles.blind) return [];
    const hasUnheard = [...this.planner.observer.seen.values()].some(({ item }) => {
      const progress = state.items.get(item.id);
      return progress && !progress.closed && unheardReplies(progress, item.comments).length > 0;
    });
    const readUpTo = hasUnheard || rules.silent ? undefined : { [rules.tracker]: iso(this.planner.polledAt) };
    return [stamp({ event: 'heartbeat', readUpTo }, clock.now())];
  }
}

function extrasOf(results: Finished[]): Extras {
  return {
    lines: results.flatMap(({ lines = [] }) => lines),
    files: Object.assign({}, ...results.map(({ files }) => files)),
  };
}
