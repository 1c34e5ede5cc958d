import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { complexityOf, failure, invalid, operationOf, select } from './linear-graphql.js';
import { AUTHORS, peopleIn } from './linear-people.js';
import { Workspace } from './linear-workspace.js';

const API_KEY = ['lin', 'api', 'standin'.repeat(6).slice(0, 40)].join('_');
const OAUTH_TOKEN = ['lin', 'oauth', 'standin'.repeat(6)].join('_');
const PIPELINE = ['Idea', 'Scoped', 'Detailed', 'In Progress', 'In Test', 'Ready to Deploy', 'Deployed'];
const STOCK_STATES = { Backlog: 'backlog', Done: 'completed', Canceled: 'canceled', Duplicate: 'duplicate' };

const LIMITED = 'Rate limit exceeded';
const THROTTLES = {
  400: () => errorReply(failure(LIMITED, { status: 400, type: 'unknown', code: 'RATELIMITED' })),
  200: () => errorReply(failure(LIMITED, { type: 'ratelimited', code: 'UNKNOWN' })),
  429: () => ({ status: 429, body: 'Too Many Requests' }),
};

/**
 * Linear's GraphQL API on loopback, with what people do in it (see linear-people.js).
 * `states` are names, of which the last is a completed state, or `{ name, type }`. Every team also has the stock ones.
 * `labels` are workspace labels. `gitAutomation` maps an event to a state's name. `team` overrides the team's fields.
 */
export async function startLinear(options = {}) {
  const { states = PIPELINE, labels = ['bellows'], gitAutomation, team, otherTeams = [] } = options;
  const workspace = new Workspace();
  for (const fields of [{ key: 'ENG', name: 'Engineering', ...team }, ...otherTeams]) {
    addTeam(workspace, fields, states, gitAutomation);
  }
  for (const name of labels) workspace.addLabel({ name });

  const requests = [];
  const writes = [];
  const faults = [];
  let throttleForm;
  let afterWrite;

  async function answer(authorization, { query, variables = {} }) {
    const record = { name: /^\w+ (?<name>\w+)/.exec(query)?.groups.name, query, variables, authorization };
    requests.push(record);
    if (throttleForm) return THROTTLES[throttleForm]();
    if (faults.length > 0) return faults.shift();
    const root = workspace.rootFor(authorOf(authorization));
    const operation = operationOf(query, variables);
    record.complexity = Math.ceil(complexityOf(operation, variables));
    if (record.complexity > 10_000) throw invalid('Query too complex');
    const data = select(root, operation, variables);
    if (operation.operation === 'mutation') {
      const write = { name: operation.selectionSet.selections[0].name.value, variables };
      writes.push(write);
      if ((await afterWrite?.(write)) === 'drop') return 'drop';
    }
    return { status: 200, body: { data } };
  }

  const server = createServer(async (request, response) => {
    const reply = await json(request)
      .then((body) => answer(request.headers.authorization, body))
      .catch(errorReply);
    if (reply === 'hang') return;
    if (reply === 'drop') return response.destroy();
    const isText = typeof reply.body === 'string';
    response.writeHead(reply.status, { 'content-type': isText ? 'text/plain' : 'application/json' });
    response.end(isText ? reply.body : JSON.stringify(reply.body));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  const ownStates = states.map((state) => state.name ?? state);
  return {
    ...peopleIn(workspace, ownStates),
    env: {
      LINEAR_API_KEY: API_KEY,
      LINEAR_TEAM: workspace.teams[0].key,
      LINEAR_API_URL: `http://127.0.0.1:${server.address().port}/graphql`,
    },
    /** Acts as an app, where the key acts as its owner. */
    oauthToken: OAUTH_TOKEN,
    /** Every request, as `{ name, query, variables, authorization, complexity }`. */
    requests,
    /** Every mutation that was applied, as `{ name, variables }`, where the name is like `commentCreate`. */
    writes,
    /** Refuses every request from now on, in the form with this HTTP status. `false` ends that. */
    throttle(form = 400) {
      throttleForm = form;
    },
    /** Each of the next requests gets one of these instead of an answer: `{ status, body }`, 'hang' or 'drop'. */
    failNext(...replies) {
      faults.push(...replies);
    },
    /** The hook runs after a mutation is applied and before its reply is sent. Returning 'drop' loses the reply. */
    onWrite(hook) {
      afterWrite = hook;
    },
    async stop() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

function addTeam(workspace, fields, states, gitAutomation = { start: 'In Progress', merge: 'Done' }) {
  const team = workspace.addTeam(fields);
  const own = states.map((state, index) =>
    state.name ? state : { name: state, type: index === states.length - 1 ? 'completed' : 'started' },
  );
  const stock = Object.entries(STOCK_STATES).map(([name, type]) => {
    const isTaken = own.some((state) => state.name.toLowerCase() === name.toLowerCase());
    return { name: isTaken ? `${name} by hand` : name, type };
  });
  for (const state of [...stock, ...own]) workspace.addState({ teamId: team.id, ...state });
  team.gitRules = Object.entries(gitAutomation)
    .map(([event, name]) => ({ id: event, event, state: team.stateList.find((state) => state.name === name) }))
    .filter(({ state }) => state);
}

function authorOf(authorization) {
  if (authorization === API_KEY) return AUTHORS.owner;
  if (authorization === `Bearer ${OAUTH_TOKEN}`) return AUTHORS.app;
  if (authorization === `Bearer ${API_KEY}`) throw failure('Remove the Bearer prefix from an API key', { status: 400 });
  throw failure('Authentication required', { status: 401, type: 'authentication error', code: 'AUTHENTICATION_ERROR' });
}

function errorReply({ status = 500, message, extensions }) {
  return { status, body: { data: null, errors: [{ message, extensions }] } };
}
