/**
 * Bellows with one safeguard taken out, to show that the oracle can fail. `edits` are applied to the sources as they
 * are bundled; each is `[file, text, replacement]`. The simulation has to find a breach of one of the `rules`.
 */
export const MUTANTS = {
  fencing: {
    rules: ['stale-result'],
    edits: [['src/engine/route.ts', 'if (lease?.gen !== result.gen) {', 'if (!lease) {']],
  },
  'compare-and-swap': {
    rules: ['lost-event'],
    edits: [['src/ledger/ledger.ts', 'this.store.write(this.head, ', 'this.store.write(await this.store.head(), ']],
  },
  'recording-first': {
    rules: ['unrecorded'],
    edits: [
      [
        'src/tick/recorder.ts',
        'const isDue = isLast ||',
        `const { ledger } = this.ports, { state } = ledger;
         ledger.state = planned.state; crew.follow(); ledger.state = state;
         const isDue = isLast ||`,
      ],
    ],
  },
  'comment-ids': {
    rules: ['double-comment'],
    edits: [['src/tick/send.ts', 'tracker.comment(uid, key, ', 'tracker.comment(uid, key + lease.gen, ']],
  },
  'child-ids': {
    rules: ['double-child'],
    edits: [['src/tick/send.ts', 'createChild(uid, plan)', 'createChild(uid, { ...plan, key: key + lease.gen })']],
  },
  'binding-reviews': {
    rules: ['unreviewed', 'gate'],
    edits: [['src/engine/steps.ts', "return progress.work?.change ?? 'no work';", "return 'any patch';"]],
  },
  'binding-checks': {
    rules: ['unreviewed'],
    edits: [['src/engine/steps.ts', "return progress.work?.sha ?? 'no work';", "return 'any commit';"]],
  },
};
