import type { Tracker, TrackerOptions } from '../tracker.ts';
import { type Connection, connect } from './client.ts';
import { listItems, readItem } from './reads.ts';
import { checkStates, createLabel, createStates, loadTeam, missingFrom, stateIdOf, type Team } from './team.ts';
import { putChild, putComment, updateIssue } from './writes.ts';

/** Open one for each tick: it reads the team's states once, and makes no request after it was throttled. */
export function openLinear(options: TrackerOptions & Connection & { team?: string }): Tracker {
  const request = connect(options);
  let cached: Promise<Team> | undefined;

  function load(): Promise<Team> {
    return loadTeam(request, options.stages, options.team);
  }

  async function team(): Promise<Team> {
    cached ??= load();
    try {
      const loaded = await cached;
      checkStates(loaded);
      return loaded;
    } catch (error) {
      cached = undefined;
      throw error;
    }
  }

  return {
    async list(query) {
      return listItems(request, await team(), query);
    },
    async read(reference) {
      return readItem(request, await team(), reference);
    },
    async move(uid, { to }) {
      return updateIssue(request, uid, { stateId: stateIdOf(await team(), to) });
    },
    comment(uid, key, body) {
      return putComment(request, uid, key, body);
    },
    async createChild(parentUid, child) {
      // A parent that was named by --issue needed no label, so the team may have none yet.
      if (!(await team()).labelId) {
        await createLabel(request, await load());
        cached = undefined;
      }
      return putChild(request, await team(), parentUid, child);
    },
    async missing() {
      return missingFrom(await load());
    },
    async createMissing() {
      const current = await load();
      await createStates(request, current);
      await createLabel(request, current);
      cached = undefined;
    },
  };
}
