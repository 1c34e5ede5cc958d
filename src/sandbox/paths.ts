import { accessSync, constants, lstatSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path';

export interface Link {
  path: string;
  target: string;
}

/** Whether `path` is `folder` or lies in it. Both are absolute and normal. */
export function isWithin(path: string, folder: string): boolean {
  return folder === '/' || path === folder || path.startsWith(`${folder}/`);
}

/** Undefined for a path that is missing or out of Bellows's own reach. */
export function realPath(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

/** The symlinks that are followed on the way to `path`, which must exist. */
export function linksTo(path: string): Link[] {
  if (path === '/') return [];
  const parent = realpathSync.native(dirname(path));
  const here = join(parent, basename(path));
  const above = linksTo(dirname(path));
  if (!lstatSync(here, { throwIfNoEntry: false })?.isSymbolicLink()) return above;
  const target = readlinkSync(here);
  return [...above, { path: here, target }, ...linksTo(resolve(parent, target))];
}

/** Relative entries are left out: they would mean a folder in an agent's clone. */
export function foldersOn(path: string): string[] {
  return path
    .split(delimiter)
    .filter((folder) => isAbsolute(folder))
    .map((folder) => resolve(folder));
}

export function findProgram(name: string, path: string): string | undefined {
  return foldersOn(path)
    .map((folder) => join(folder, name))
    .find(isProgram);
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
