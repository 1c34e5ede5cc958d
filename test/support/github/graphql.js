import { buildSchema, graphqlSync } from 'graphql';
import { user } from './store.js';

/** The part of GitHub's schema that Bellows uses. */
const schema = buildSchema(`
  interface Actor { login: String! }
  type User implements Actor { login: String! }
  type Bot implements Actor { login: String! }
  type UserContentEdit { editedAt: String!, editor: Actor }
  type UserContentEditConnection { nodes: [UserContentEdit] }
  type Issue { lastEditedAt: String, editor: Actor, userContentEdits(first: Int!): UserContentEditConnection }
  type Repository { issue(number: Int!): Issue }
  type Query { viewer: User!, repository(owner: String!, name: String!): Repository }
`);

export function graphqlRoutes(store) {
  function editOf({ who, at }) {
    const { login, type } = user(who);
    return { editedAt: at, editor: { __typename: type, login: login.replace('[bot]', '') } };
  }

  function issue({ number }) {
    const { edits, who, createdAt } = store.issue(number);
    const nodes = edits.length > 0 ? [{ who, at: createdAt }, ...edits].map(editOf).toReversed() : [];
    return {
      lastEditedAt: nodes[0]?.editedAt,
      editor: nodes[0]?.editor,
      userContentEdits: ({ first }) => ({ nodes: nodes.slice(0, first) }),
    };
  }

  return {
    'POST /graphql': ({ body, who }) => {
      const rootValue = { viewer: user(who), repository: { issue } };
      return graphqlSync({ schema, source: body.query, variableValues: body.variables, rootValue });
    },
  };
}
