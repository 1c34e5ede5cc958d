import { onTestFinished } from 'vitest';
import { startModel } from './model.js';

/**
 * Scripts the real CLIs by step, and points a site at the scripted model.
 *
 * `plays` maps a step, or `<step> <item id>`, to a play or a list of them; the last of a list repeats. A play is the
 * final message, or `{ shell, say }` to run a command first, or any reply of `startModel`, or an async function of
 * `{ id, step, prompt, vendor }` that returns one of those. The result's `runs` also have `step` and `id`.
 */
export async function startCrew(site, plays) {
  const counts = new Map();
  const current = new Map();
  const model = await startModel(async ({ prompt, vendor, turn }) => {
    const { step, id } = headingOf(prompt);
    if (turn === 0) {
      const list = [plays[`${step} ${id}`] ?? plays[step] ?? `No play for ${step}.`].flat();
      const count = counts.get(`${step} ${id}`) ?? 0;
      counts.set(`${step} ${id}`, count + 1);
      const play = list[Math.min(count, list.length - 1)];
      current.set(prompt, typeof play === 'function' ? await play({ id, step, prompt, vendor }) : play);
    }
    const play = current.get(prompt);
    if (typeof play === 'string') return { say: play };
    const { shell, before, ...last } = play;
    return shell && turn === 0 ? { shell, say: before, usage: play.usage } : last;
  });
  onTestFinished(() => model.close());
  Object.assign(site.env, model.env);
  return {
    model,
    plays,
    get runs() {
      return model.runs.map((run) => ({ ...run, ...headingOf(run.prompt) }));
    },
    get steps() {
      return this.runs.map(({ step }) => step);
    },
  };
}

/** A shell command that writes these files. */
export function writing(files) {
  const commands = Object.entries(files).map(
    ([path, text]) =>
      `mkdir -p "$(dirname '${path}')" && echo ${Buffer.from(text).toString('base64')} | base64 -d > '${path}'`,
  );
  return commands.join(' && ');
}

export function json(verdict) {
  return `\`\`\`json\n${JSON.stringify(verdict)}\n\`\`\``;
}

function headingOf(prompt) {
  return { .../^# (?<step>[\w-]+): (?<id>\S+)/m.exec(prompt)?.groups };
}
