import { readdir, readFile } from 'node:fs/promises';
import { relative, resolve } from 'node:path';
import { messageOf, UsageError } from '../errors.ts';
import type { Repo } from './repo.ts';

/** The files of a commit or of a folder, by their paths from its root. */
export interface Files {
  read(paths: string[]): Promise<(string | undefined)[]>;
  /** The names directly in a folder. */
  list(folder: string): Promise<string[]>;
  /** Every file's path. */
  all(): Promise<string[]>;
}

export function commitFiles(repo: Repo, commit: string): Files {
  return {
    read: (paths) => repo.read(commit, paths),
    async list(folder) {
      const paths = await repo.fields(['ls-tree', '--name-only', '-z', commit, '--', `${folder}/`]);
      return paths.map((path) => path.slice(folder.length + 1));
    },
    all: () => repo.fields(['ls-tree', '-r', '--name-only', '-z', commit]),
  };
}

export function folderFiles(root: string): Files {
  return {
    async read(paths) {
      const texts: (string | undefined)[] = [];
      for (const path of paths) texts.push(await readFile(resolve(root, path), 'utf8').catch(ifAbsent(undefined)));
      return texts;
    },
    list: (folder) => readdir(resolve(root, folder)).catch(ifAbsent([])),
    async all() {
      const entries = await readdir(root, { recursive: true, withFileTypes: true });
      return entries.map((entry) => relative(root, resolve(entry.parentPath, entry.name)));
    },
  };
}

function ifAbsent<Value>(value: Value): (error: NodeJS.ErrnoException) => Value {
  return (error) => {
    if (['ENOENT', 'ENOTDIR', 'EISDIR'].includes(error.code ?? '')) return value;
    throw new UsageError(`${error.path} cannot be read: ${messageOf(error)}`);
  };
}
