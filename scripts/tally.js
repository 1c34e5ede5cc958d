import { existsSync, readFileSync } from 'node:fs';

/** Prints CI's closing line, from vitest's JSON results, its exit code, and the number of other checks that failed. */
const [file, exitCode, otherFailures] = process.argv.slice(2);
const results = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {};
const { numPassedTests: passed = 0, numFailedTests = 0, numPendingTests: skipped = 0 } = results;
// A file that does not load, or an error outside any test, fails the run without failing a test.
const failed = Math.max(numFailedTests, Number(exitCode !== '0')) + Number(otherFailures);

if (skipped > 0) console.log(`${skipped} skipped`);
console.log(`${passed} passed, ${failed} failed`);
process.exitCode = Number(failed > 0 || passed === 0);
