import { onTestFinished } from 'vitest';
import { openLinear } from '../../src/trackers/linear/tracker.ts';
import { startLinear } from './linear.js';

export const EVERYTHING = { known: [], stages: [], since: new Date(0).toISOString() };
const STATES = ['Idea', 'In Progress', 'In Test', 'Deployed'];

/** `renamed` maps a stage to the team's name for it, as `states` in gates.json does. */
export function stagesWith(renamed = {}) {
  return STATES.map((name) => ({ name, state: renamed[name] ?? name, final: name === 'Deployed' }));
}

export function trackerOn({ env }, options) {
  const connection = { apiKey: env.LINEAR_API_KEY, team: env.LINEAR_TEAM, apiUrl: env.LINEAR_API_URL };
  return openLinear({ stages: stagesWith(), ...connection, ...options });
}

/** A stand-in that lasts for the current test, and a tracker on it. */
export async function linearForTest(workspace, options) {
  const linear = await startLinear({ states: STATES, ...workspace });
  onTestFinished(() => linear.stop());
  return { linear, tracker: trackerOn(linear, options) };
}
