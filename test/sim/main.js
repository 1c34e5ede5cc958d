import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { bundle } from './bundle.js';
import { MUTANTS } from './mutants.js';

const USAGE = `npm run sim -- [--count 10000] [--from 1] [--jobs N] [--mutant ${Object.keys(MUTANTS).join('|')}]
npm run sim -- --seed N    replays one schedule, and prints all that happens`;
const SHOWN_PER_RULE = 5;

if (isMainThread) process.exitCode = await main();
else parentPort.postMessage(await runShare(workerData));

async function main() {
  const names = ['seed', 'count', 'from', 'jobs', 'mutant'];
  const { values } = parseArgs({ options: Object.fromEntries(names.map((name) => [name, { type: 'string' }])) });
  const { mutant, ...numbers } = values;
  if (Object.values(numbers).some((value) => !/^\d+$/.test(value)) || (mutant && !MUTANTS[mutant])) {
    console.error(USAGE);
    return 2;
  }
  const file = await bundle(MUTANTS[mutant]?.edits);
  try {
    const url = pathToFileURL(file).href;
    return await (values.seed ? replay(url, Number(values.seed)) : runAll(url, values));
  } finally {
    await rm(dirname(file), { recursive: true });
  }
}

async function replay(url, seed) {
  const { simulate } = (await import(url)).default;
  const { violation } = await simulate(seed, console.log);
  console.log(violation ? `\nSeed ${seed} breaks ${violation.rule}: ${violation.message}` : `\nSeed ${seed} passes.`);
  return violation ? 1 : 0;
}

async function runAll(url, { count = 10_000, from = 1, jobs = availableParallelism(), mutant }) {
  const shares = Array.from({ length: Math.max(1, jobs) }, (_, job) => ({
    url,
    first: Number(from) + job,
    end: Number(from) + Number(count),
    stride: Math.max(1, jobs),
  }));
  const options = { resourceLimits: { maxYoungGenerationSizeMb: 96 } };
  const answers = shares.map((share) =>
    once(new Worker(new URL(import.meta.url), { ...options, workerData: share }), 'message'),
  );
  const results = (await Promise.all(answers)).flat(2).sort((a, b) => a.seed - b.seed);

  console.log('Schedules that reached each path:');
  for (const [path, hits] of group(results, ({ reached }) => reached))
    console.log(`${String(hits.length).padStart(7)}  ${path}`);
  const failures = group(results, ({ violation }) => (violation ? [violation.rule] : []));
  for (const [rule, hits] of failures) {
    console.log(`\n${rule}: ${hits.length} schedules`);
    for (const { seed, violation } of hits.slice(0, SHOWN_PER_RULE)) {
      console.log(
        `  npm run sim -- --seed ${seed}${mutant ? ` --mutant ${mutant}` : ''}   # ${violation.message.split('\n')[0]}`,
      );
    }
  }
  const total = (key) => results.reduce((sum, result) => sum + result[key], 0);
  const { user, system } = process.cpuUsage();
  const time = `${Math.round(process.uptime())} s (${Math.round((user + system) / 1e6)} s of CPU)`;
  const failed = results.filter(({ violation }) => violation).length;
  console.log(
    `\n${results.length} schedules, ${total('ticks')} ticks, ${total('runs')} steps in ${time}: ${failed} failed.`,
  );
  return failed > 0 ? 1 : 0;
}

async function runShare({ url, first, end, stride }) {
  const { simulate } = (await import(url)).default;
  const results = [];
  for (let seed = first; seed < end; seed += stride) results.push(await simulate(seed));
  return results;
}

/** The results under each of their keys, by key. */
function group(results, keysOf) {
  const groups = new Map();
  for (const result of results) {
    for (const key of keysOf(result)) (groups.get(key) ?? groups.set(key, []).get(key)).push(result);
  }
  return [...groups].sort(([a], [b]) => a.localeCompare(b));
}
