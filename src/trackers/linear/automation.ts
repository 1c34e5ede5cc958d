import * as z from 'zod';
import { listOf } from './client.ts';
import { CLOSED_TYPES, Instant, type IssueNode } from './items.ts';
import type { Team } from './team.ts';

export const TRAIL_FIELDS = `
  history(first: 250) { nodes { createdAt toStateId actorId autoClosed botActor { type subType name } } }
  attachments(first: 50) { nodes { sourceType metadata } }
  children(first: 250) { nodes { state { type } } }
  above: parent { state { type } }`;

const Relative = z.object({ state: z.object({ type: z.string() }) });
const Change = z.object({
  createdAt: Instant,
  toStateId: z.string().nullable(),
  actorId: z.string().nullable(),
  autoClosed: z.boolean().nullable(),
  botActor: z.object({ type: z.string(), subType: z.string().nullable(), name: z.string().nullable() }).nullable(),
});

/** What an issue shows of who moved it. */
export const Trail = z.object({
  history: listOf(Change),
  attachments: listOf(z.object({ sourceType: z.string().nullable(), metadata: z.record(z.string(), z.unknown()) })),
  children: listOf(Relative),
  above: Relative.nullable(),
});

type Issue = IssueNode & z.infer<typeof Trail>;

const GIT_HOST = /git(?:hub|lab)/i;

/** An automatic cancellation does not count: it follows a person's own, or their long silence, and must stand. */
export function movedByAutomation(team: Team, issue: Issue): boolean {
  const latest = issue.history
    .filter((change) => change.toStateId)
    .sort((one, other) => Date.parse(other.createdAt) - Date.parse(one.createdAt))[0];
  // An issue's first minutes leave no history, so there the question is whether a rule explains the state.
  if (latest?.toStateId !== issue.state.id) return pullExplains(team, issue) || familyExplains(team, issue);

  const { actorId, autoClosed, botActor } = latest;
  if (autoClosed) return issue.state.type === 'completed';
  const isGitTarget = team.gitRules.some((rule) => rule.stateId === issue.state.id);
  // Without a rule for this state, the git host only passed on what a person did to a synced issue.
  if (botActor && GIT_HOST.test(`${botActor.type} ${botActor.subType} ${botActor.name}`)) return isGitTarget;
  return !actorId && ((isGitTarget && !botActor) || familyExplains(team, issue));
}

function pullExplains(team: Team, issue: Issue): boolean {
  const pulls = issue.attachments.filter(({ sourceType }) => GIT_HOST.test(sourceType ?? ''));
  return team.gitRules.some(
    ({ event, stateId }) =>
      stateId === issue.state.id &&
      pulls.some(({ metadata }) => (metadata.status === 'merged') === (event === 'merge')),
  );
}

function familyExplains(team: Team, { state, children, above }: Issue): boolean {
  if (state.type !== 'completed') return false;
  const childrenClosed = children.length > 0 && children.every((child) => CLOSED_TYPES.includes(child.state.type));
  return (team.autoClosesParents && childrenClosed) || (team.autoClosesChildren && above?.state.type === 'completed');
}
