import { variable } from '../config/settings.ts';
import { wait } from '../engine/context.ts';
import type { Event } from '../engine/events.ts';
import type { Planned } from '../engine/plan.ts';
import type { Progress, State } from '../engine/state.ts';
import { UsageError } from '../errors.ts';
import { type Overview, overviewOf, type Standing } from '../views/overview.ts';
import { findProgress } from './control.ts';
import { vanished } from './observer.ts';
import type { Project } from './project.ts';
import { runSession } from './session.ts';

const SILENT = { event(): void {}, action(): void {}, warn(): void {} };

/** Where everything stands, or one item. It writes nothing. Without the tracker's key it shows what the ledger knows. */
export async function survey(project: Project, issue?: string): Promise<Overview> {
  const missing = missingCredential(project);
  if (!missing) {
    const warnings: string[] = [];
    const output = { ...SILENT, warn: (message: string) => warnings.push(project.redactor.text(message)) };
    const { overview, error } = await runSession(project, output, { dryRun: true, issue });
    if (error) throw error;
    return { ...overview, notes: [...warnings, ...overview.notes] };
  }
  await project.ledger.refresh();
  const { state } = project.ledger;
  const chosen = issue === undefined ? [...state.items.values()] : [findProgress(state, issue) ?? []].flat();
  const plan = { items: new Map(chosen.map((progress) => [progress.id, asRecorded(progress, state)])) };
  const overview = overviewOf({ rules: project, state, plan, recorded: [], notes: [], now: Date.now() });
  return {
    ...overview,
    notes: [`${missing} is not set, so this is the ledger's view: new items and replies do not show.`],
  };
}

/** One item: why it stands where it does, and what has happened to it. */
export async function explain(project: Project, reference: string): Promise<Standing & { timeline: Event[] }> {
  const [item] = (await survey(project, reference)).items;
  if (!item) throw new UsageError(`The ledger has no unfinished item ${JSON.stringify(reference)}.`);
  return { ...item, timeline: await timelineOf(project, item.id) };
}

/** An item's events in the events file and the newest archives. */
export async function timelineOf({ ledger }: Project, id: string): Promise<Event[]> {
  const events: Event[] = [];
  for await (const lines of ledger.history(3)) {
    for (const line of lines) if ('event' in line && line.event.issue === id) events.push(line.event);
  }
  return events;
}

function missingCredential({ tracker, settings, host, workflow }: Project): string | undefined {
  if (tracker === 'linear' && !variable(settings, 'LINEAR_API_KEY')) return 'LINEAR_API_KEY';
  const needsGitHub = tracker === 'github' || workflow.definition.delivery === 'pull-request';
  return needsGitHub && !host.forge && tracker !== 'goals' ? 'GITHUB_TOKEN' : undefined;
}

function asRecorded(progress: Progress, { leases }: State): Planned {
  const { id, ask, closed, url } = progress;
  const lease = leases.get(id);
  const item = { ...vanished(progress), url };
  if (closed) return { item, steps: [], decision: wait(closed, 'ignored') };
  if (lease?.step)
    return { item, steps: [], decision: wait(`runs ${lease.step} (its lease ends at ${lease.until})`, 'running') };
  const decision =
    ask && !ask.rejected
      ? wait(`waits at \`${ask.gate}\`: ${ask.reason}`, 'needs-you')
      : wait(ask ? `is parked: \`${ask.gate}\` was rejected` : 'is under way');
  return { item, steps: [], decision };
}
