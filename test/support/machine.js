import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { ROOT } from './site.js';

/** Writes a file outside the repository, and returns its path. One that starts with `#!` can be run. */
export function plant(folder, path, text) {
  const file = join(folder, path);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  return file;
}

/** Puts a shell script in the place of a program, for every later run on the site. */
export function replaceProgram(site, name, script) {
  const bin = dirname(plant(site.folder, `tools/bin/${name}`, `#!/bin/sh\n${script}\n`));
  site.env.PATH = [bin, join(ROOT, 'node_modules/.bin'), process.env.PATH].join(delimiter);
}

/** Has origin run a shell script for each pushed `$ref`, from `$old` to `$new`. `exit 1` refuses the push. */
export function onPush(site, script) {
  plant(site.origin, 'hooks/pre-receive', `#!/bin/sh\nwhile read -r old new ref; do\n${script}\n:\ndone\n`);
}
