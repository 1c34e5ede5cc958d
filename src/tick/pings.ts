import type { Draft } from '../engine/events.ts';
import type { Ping, State } from '../engine/state.ts';
import { messageOf } from '../errors.ts';
import type { Ports } from './ports.ts';

/** How long a ping is left to the tick that recorded it, and how long Slack is left alone after a failure. */
const PATIENCE_MS = 120_000;

/** Sends recorded pings. One may repeat after a crash, but none is lost, and Slack being down stops nothing else. */
export class Pinger {
  private readonly ports: Ports;
  private restsUntil = 0;

  constructor(ports: Ports) {
    this.ports = ports;
  }

  due(state: State, dead: ReadonlySet<string>): [string, Ping][] {
    const { slack, clock, me } = this.ports;
    const now = clock.now();
    if (!slack || now < this.restsUntil) return [];
    return [...state.pings].filter(
      ([, { holder, at }]) =>
        !holder || holder.id === me.id || dead.has(holder.id) || now - Date.parse(at) > PATIENCE_MS,
    );
  }

  async send(pings: [string, Ping][]): Promise<Draft[]> {
    const { slack, clock, output } = this.ports;
    const sent: Draft[] = [];
    for (const [topic, { key, text, url }] of pings) {
      try {
        await slack?.({ text, link: url ? { url, label: 'Open the issue' } : undefined });
      } catch (error) {
        this.restsUntil = clock.now() + PATIENCE_MS;
        output.warn(`${messageOf(error)} The message is kept, and will be sent later.`);
        break;
      }
      sent.push({ event: 'pinged', topic, key });
    }
    return sent;
  }
}
