import type { StepOf } from '../workflows/schema.ts';
import { allSteps } from '../workflows/workflow.ts';
import { boundAsk, causedAsk, say } from './asks.ts';
import { type Blocker, troubleOf, waitFor } from './blockers.ts';
import { type Decision, record, type Subject, type Want, wait } from './context.ts';
import type { Draft } from './events.ts';
import { factsOf } from './facts.ts';
import { effectKey, short } from './keys.ts';
import type { Ci } from './pull.ts';
import { MINUTE_MS, startChore, startCommands } from './start.ts';
import type { Progress } from './state.ts';
import { mergeCommitOf, tokenOf } from './steps.ts';

export const CI_START_MINUTES = 10;
export const CI_STALL_MINUTES = 120;

const CI_TROUBLE = {
  held: 'CI is held. A writer has to approve or re-run it on the pull request. GitHub holds the runs of a pull request that GITHUB_TOKEN opened; with `github-app-id` and `github-app-key` they start by themselves.',
  absent:
    'No CI ran on this commit. Check that a workflow runs on `pull_request` for these paths. Pushes made with GITHUB_TOKEN start none; with `github-app-id` and `github-app-key` they do.',
  pending: `CI has been pending for over ${CI_STALL_MINUTES} minutes. Check that a runner is free to take it.`,
  red: 'CI is red.',
};

export function pass(subject: Subject, step: string, detail: string, ...more: Draft[]): Decision {
  return record(detail, { event: 'pass', step, token: tokenOf(subject, step), detail }, ...more);
}

export function decideCi(subject: Subject, step: StepOf<'ci'>): Want {
  const { progress, now, expectsCi } = subject;
  const ci = ciOf(progress);
  const cause = `ci:${ci.state}:${progress.work?.sha}`;
  if (ci.state === 'green') return pass(subject, step.id, 'CI is green');
  if (progress.waived.includes(cause)) return pass(subject, step.id, `CI is ${ci.state}, and a person let that pass`);
  const minutes = (now - Date.parse(progress.publishedAt ?? progress.takenAt)) / MINUTE_MS;
  if (ci.state === 'pending' && minutes < CI_STALL_MINUTES) return wait('waits for CI');
  const mayStart = expectsCi || progress.sawCi || step.required;
  if (ci.state === 'absent' && mayStart && minutes < CI_START_MINUTES) return wait('waits for CI to start');
  if (!step.required && ci.state !== 'pending') return pass(subject, step.id, `CI is ${ci.state}`);
  return causedAsk(subject, cause, { gate: 'ci', reason: CI_TROUBLE[ci.state], evidence: ci.detail });
}

export function decideGate(subject: Subject, step: StepOf<'gate'>): Want {
  const { progress, config, workflow, me } = subject;
  const { pull, work } = progress;
  const isSpotless = ciOf(progress).state === 'green' && progress.smoked === work?.sha && !progress.overruled.length;
  if (step.releases && config.autoRelease && isSpotless) {
    const detail = 'autoRelease: CI, the advisors and the staging smoke are green';
    if (config.merge !== 'never' || mergeCommitOf(progress)) return pass(subject, step.id, detail);
    const text = `${progress.id} is cleared for release, and deploys once ${pull?.url} is merged.`;
    const key = effectKey(progress, 'released');
    const ping: Draft = {
      event: 'notice',
      topic: `released:${progress.id}`,
      key,
      detail: text,
      url: progress.url,
      pings: me,
    };
    return pass(subject, step.id, detail, ...say(subject, 'released', 'Ready to merge', text), ping);
  }
  const evidence = workflow.binding(step.id) === 'text' ? statedFacts(subject) : pullFacts(subject);
  const details = { gate: step.id, reason: step.reason, evidence, approve: 'pass', retry: step.retry } as const;
  return { do: 'ask', ask: boundAsk(subject, step.id, details) };
}

export function decideMerge(subject: Subject, step: StepOf<'merge'>): Want {
  const { progress, config } = subject;
  if (mergeCommitOf(progress)) return pass(subject, step.id, 'the pull request is merged');
  if (config.merge === 'on-approval') return startChore(subject, step.id);
  return wait(`is approved, and waits for a person to merge ${progress.pull?.url}`, 'needs-you');
}

export function decideDeploy(subject: Subject, step: StepOf<'deploy'>): Want {
  const { progress, config, state } = subject;
  const { target } = step;
  const settings = config.deploy[target];
  const commit = step.of === 'merge' ? mergeCommitOf(progress) : progress.work?.sha;
  if (settings === false) return pass(subject, step.id, `deploy.${target} is false`);
  if (!commit) return wait('has no merged commit to deploy', 'needs-you');
  if (!settings?.run && !settings?.onMerge) {
    const cause = `no-command:${target}:${commit}`;
    if (progress.waived.includes(cause)) return pass(subject, step.id, `a person saw to ${target}`);
    const reason = `gates.json has no command for this deploy. Set deploy.${target}.run (or onMerge), or deploy ${short(commit)} yourself and approve.`;
    return causedAsk(subject, cause, { gate: 'deploy-command', reason });
  }
  const halting = [...state.items.values()].find(({ ask, closed }) => ask?.halts && !ask.rejected && !closed);
  if (halting) return wait(`deploys are halted until a person answers ${halting.id}`);
  const deploying = [...state.leases].find(([, lease]) => lease.deploys);
  if (deploying) return wait(`waits for the deploy of ${deploying[0]}`);
  const started: Draft = { event: 'deploy', target, commit, decision: 'started' };
  const start = (): Decision => startCommands(subject, step.id, { deploys: { target, commit } }, started);
  return (step.of === 'merge' ? decideHistory(subject, step, commit) : undefined) ?? start();
}

/** A merge commit also holds whatever was merged before it. */
function decideHistory(subject: Subject, { id, target }: StepOf<'deploy'>, commit: string): Want | undefined {
  const { history, state } = subject;
  if (history?.commit !== commit || history.live !== state.live.get(target)) {
    return { do: 'look', reason: `checks what ${short(commit)} holds before deploying it` };
  }
  if (history.isLive) {
    return pass(subject, id, 'a later commit is live', { event: 'deploy', target, commit, decision: 'already-live' });
  }
  const unknown = [...state.items.values()].flatMap((other) => (other.mayHavePull ? other.id : []));
  const held = [...new Set([...history.holds, ...unknown])].flatMap((other): Blocker[] => {
    const progress = state.items.get(other);
    return progress && !isCleared(subject, progress) ? [{ id: other, standing: troubleOf(progress) }] : [];
  });
  return waitFor(subject, held, 'would deploy work that is not cleared, and waits for');
}

function isCleared({ workflow }: Subject, other: Progress): boolean {
  const merges = allSteps(workflow.definition).filter(({ kind }) => kind === 'merge');
  const failedToDeploy = other.ask?.deploys !== undefined;
  return !other.closed && !failedToDeploy && merges.some(({ id }) => other.passes[id] === other.work?.change);
}

/** CI on another commit says nothing about this one. */
function ciOf({ pull, work }: Progress): Ci {
  return pull && pull.head === work?.sha ? pull.ci : { state: 'absent', detail: '' };
}

function statedFacts(subject: Subject): string {
  const { flags, estimate } = factsOf(subject);
  return `- Flagged as: ${flags.join('; ') || 'nothing'}\n- Estimated at: ${estimate ?? 'not stated'}`;
}

function pullFacts({ progress, config }: Subject): string {
  const { pull, work, rows } = progress;
  if (!pull || !work) return '';
  const { state } = ciOf(progress);
  const verdicts = new Map(rows.map(({ step, last }) => [step, `${step}: ${last}`]));
  const merging =
    config.merge === 'on-approval'
      ? 'Bellows merges it once you approve.'
      : 'It also needs a merge, which is yours to do.';
  return [
    `- Pull request: ${pull.url} (files: ${work.files.length}, lines: ${work.lines}). ${pull.mergeCommit ? 'It is merged.' : merging}`,
    `- ${state === 'green' ? 'CI is green.' : state === 'pending' ? 'CI is still pending.' : CI_TROUBLE[state]}`,
    `- Verdicts: ${[...verdicts.values()].join(' · ')}`,
  ].join('\n');
}
