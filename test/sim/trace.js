/** Writes what happens into the world's log, one line each. */
export function tracer(world) {
  const log = ({ name }, what) => world.log(name, what);
  return {
    recorded({ runner, event: { v: _, ts: __, event, issue = '', ...rest } }) {
      const { gen, step = 'to send', until } = rest.lease ?? {};
      const details = gen ? `${step}, gen ${gen}, until ${until}` : JSON.stringify(rest).replaceAll('"', '');
      log(runner, `  ledger: ${event} ${issue} ${details.slice(0, 220)}`);
    },
    runStarted: ({ runner, tag, id, step, sha = 'no commit' }) =>
      log(runner, `${tag} starts: ${step} of ${id} on ${sha}`),
    runEnded: ({ runner, tag, said = 'done' }) => log(runner, `${tag} ends: ${said}`),
    read: ({ runner, id }) => log(runner, `reads ${id}`),
    moved: ({ runner, id, before, to }) => log(runner, `moves ${id} from ${before.state} to ${to}`),
    commented: ({ runner, id, body }) => log(runner, `comments on ${id}: ${body.split('\n')[0]}`),
    childMade: ({ runner, id, child }) => log(runner, `makes ${child.id}, a child of ${id}`),
    pushed: ({ runner, id, sha }) => log(runner, `pushes ${sha} to the branch of ${id}`),
    merged: ({ runner, id, head }) => log(runner, `merges ${head} of ${id}`),
    landed: ({ runner, id, commit }) => log(runner, `lands ${id} as ${commit}`),
    pinged: ({ runner, text }) => log(runner, `tells Slack: ${text.replaceAll('\n', ' / ')}`),
  };
}
