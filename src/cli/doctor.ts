import { examine, type Result } from '../setup/doctor.ts';
import { say } from '../views/console.ts';
import { count } from '../views/format.ts';
import { type CommonFlags, print, projectOf } from './shared.ts';

const MARKS = {
  ok: { text: 'ok    ', style: 'green' },
  note: { text: 'note  ', style: 'yellow' },
  fail: { text: 'FAIL  ', style: 'red' },
} as const;

export async function doctorCommand(flags: CommonFlags): Promise<void> {
  const checks: Result[] = [];
  for await (const check of examine(() => projectOf(flags))) {
    checks.push(check);
    if (!flags.json)
      say(check.message, undefined, MARKS[check.status], { text: `${check.name.padEnd(14)}  `, style: 'bold' });
  }
  const failures = checks.filter(({ status }) => status === 'fail').length;
  const verdict =
    failures > 0
      ? `${count(failures, 'check')} failed. Put that right, and run \`bellows doctor\` again.`
      : 'No check failed.';
  print(flags, { ok: failures === 0, checks }, ['', verdict]);
  if (failures > 0) process.exitCode = 1;
}
