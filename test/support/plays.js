import { json } from './crew.js';

/** What each step of a preset says when all is well. */
export const GOOD = {
  bellows: {
    scope: 'Export the orders table as CSV.\n\nflags: none\nestimate: 2\n\nANVIL: Scoped',
    threat: 'WARDEN CLEAR',
    details: 'Add src/export.js and a test.\n\nANVIL: Detailed',
    build: 'Built it.\n\nBUILD DONE',
    review: 'APPROVE',
    qa: 'QA GREEN',
    security: 'WARDEN CLEAR',
    journey: 'JOURNEY REVIEWED',
    writeback: 'QUILL DONE',
    'release-note': 'You can now export orders.\n\nRELEASE NOTE READY',
  },
  board: {
    designer: json({ status: 'advance', summary: 'A button and an endpoint.' }),
    developer: json({ status: 'submitted', summary: 'Built it.' }),
    'security-advisor': json({ status: 'clean', reason: 'Nothing risky.' }),
    tester: json({ status: 'advance', summary: 'It works.', evidence: 'The tests pass.' }),
    'code-reviewer': json({ status: 'clean', reason: 'Reads well.' }),
  },
};
