/** A ledger store in memory. `files` is what is at its head, and a test may change it through `tamper`. */
export function memoryStore(files = {}) {
  const archives = new Map();
  let version = Object.keys(files).length > 0 ? 1 : 0;
  return {
    files,
    archives,
    archiveReads: 0,
    tamper(changes) {
      Object.assign(files, changes);
      version++;
    },
    head: async () => (version ? String(version) : undefined),
    read: async (_head, paths) => paths.map((path) => files[path] ?? undefined),
    async write(parent, change) {
      if (Number(parent ?? 0) !== version) return undefined;
      if (change.archive) archives.set(change.archive.number, change.archive.text);
      this.tamper(change.files);
      return String(version);
    },
    async archive(number) {
      this.archiveReads++;
      return archives.get(number);
    },
  };
}
