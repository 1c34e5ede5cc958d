import { judgeEffects } from './oracle/effects.js';
import { checkCheckpoint, judgeEnding } from './oracle/ending.js';
import { judgeGates } from './oracle/gates.js';
import { keepHistory } from './oracle/history.js';
import { judgeLimits } from './oracle/limits.js';
import { judgePeople } from './oracle/people.js';
import { judgeRuns } from './oracle/runs.js';
import { drawScenario } from './scenario.js';
import { tracer } from './trace.js';
import { MINUTE, SECOND } from './world/clock.js';
import { Random } from './world/random.js';
import { World } from './world/world.js';

const TAMPERINGS = ['checkpoint deleted', 'checkpoint stale', 'line torn', 'line foreign'];

/** Runs one schedule: a storm of faults, then calm. `trace` gets a line for each thing that happens. */
export async function simulate(seed, trace) {
  const random = new Random(seed);
  const scenario = drawScenario(random);
  const world = openWorld(scenario, random, trace);
  const { workflow: _, config, ...drawn } = scenario;
  const { budgets, pace, merge, autoRelease, approvers, verify, deploy } = config;
  trace?.(
    `seed ${seed}: ${JSON.stringify({ ...drawn, budgets, pace, merge, autoRelease, approvers, verify, deploy })}`,
  );
  world.reach(`workflow: ${scenario.preset}`);

  if (scenario.hasHeadStart) await headStart(world);
  repeat(world, scenario.tickEveryMs, () => startTicks(world));
  repeat(world, scenario.deedEveryMs, () => world.meddle());
  await world.pass(scenario.stormMs);
  if (random.chance(0.2)) await checkCheckpoint(world);
  await judgeEnding(world);
  const { violation, reached, runners, runs } = world;
  return { seed, violation, reached: [...reached], ticks: runners.length, runs: runs.length };
}

/** A world with the whole oracle watching. */
export function openWorld(scenario, random, trace) {
  const world = new World(scenario, random, trace);
  if (trace) world.listen(tracer(world));
  world.listen(
    ...[keepHistory, judgeRuns, judgeGates, judgePeople, judgeLimits, judgeEffects].map((judge) => judge(world)),
  );
  return world;
}

/** A tick with no faults takes the items to their gates, so that the storm meets merges and deploys. */
async function headStart(world) {
  const { faults, people, tracker } = world;
  world.faults = {};
  world.startTick();
  await world.finishTicks();
  world.faults = faults;
  for (const id of tracker.ids) people.soon('reply', id);
}

function repeat(world, everyMs, task) {
  if (world.isCalm) return;
  task();
  world.clock.after(world.random.between(1, 2 * everyMs), () => repeat(world, everyMs, task));
}

function startTicks(world) {
  const { random, scenario, faults, tracker, clock } = world;
  if (random.chance(faults.tamper)) world.ledgerBranch.tamper(random.pick(TAMPERINGS));
  const count = Math.min(random.pick([1, 1, 2, 4]), scenario.maxTicks - world.liveRunners.length);
  for (let started = 0; started < count; started++) {
    const issue = random.chance(0.25) ? random.pick(tracker.ids) : undefined;
    if (issue) world.reach('ticks: one item only');
    const runner = world.startTick({ issue, drain: random.chance(0.7) });
    if (random.chance(faults.interrupt))
      clock.after(random.between(0, random.pick([5 * SECOND, 5 * MINUTE])), runner.interrupt);
  }
}
