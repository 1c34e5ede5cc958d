import { fileURLToPath } from 'node:url';

/** A file that ships with Bellows. This module is one folder deep both as source and in `dist/`. */
export function shipped(path: string): string {
  return fileURLToPath(new URL(`../${path}`, import.meta.url));
}
