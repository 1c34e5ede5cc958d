import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { retry } from '@octokit/plugin-retry';
import { type ThrottlingOptions, throttling } from '@octokit/plugin-throttling';
import { Octokit } from '@octokit/rest';
import { BellowsError, ThrottledError, UsageError } from '../../errors.ts';
import { explain, statusOf } from './failure.ts';
import { openPeople, type People } from './people.ts';
import { cachingFetch, perMinute } from './transport.ts';

export type Api = Octokit;
export type ApiOptions = ConstructorParameters<typeof Octokit>[0];
export type Repo = { owner: string; repo: string };
/** Gives a valid token, and another one than `rejected` if it can. */
export type TokenSource = (rejected?: string) => Promise<string>;

export interface GitHub {
  /** Its calls throw `ThrottledError`, `RefusedError` or `BellowsError`. */
  api: Api;
  repo: Repo;
  people: People;
  /** A token that is valid now, also for git over HTTPS. */
  token(): Promise<string>;
}

export interface GitHubOptions {
  /** `owner/name` */
  repository: string;
  apiUrl?: string;
  token?: string;
  /** Used instead of `token`. */
  app?: { id: string; key: string };
  /** Gets each token that is made for the App, before its first use. */
  onSecret: (value: string) => void;
}

const RETRIES = 2;
const SILENT = { debug(): void {}, info(): void {}, warn(): void {}, error(): void {} };

export function openGitHub(options: GitHubOptions): GitHub {
  const repo = parseRepository(options.repository);
  const connect = connector(options);
  let source: Promise<TokenSource> | undefined;

  async function token(rejected?: string): Promise<string> {
    const { app, onSecret } = options;
    if (app) {
      source ??= import('./app.ts').then(({ appTokens }) => appTokens(app, repo, connect, onSecret));
      return (await source)(rejected);
    }
    const given = options.token?.trim();
    if (given) return given;
    throw new BellowsError('GitHub needs a token. Set `github-token` (GITHUB_TOKEN).');
  }

  const api = connect({});
  api.hook.wrap('request', async (request, call) => {
    let current = await token();
    for (let attempt = 0; ; attempt++) {
      call.headers.authorization = `token ${current}`;
      try {
        return await request(call);
      } catch (error) {
        // GitHub did nothing with a call that it answered with 401, so even a create may go again.
        if (!options.app || statusOf(error) !== 401 || attempt > RETRIES) throw error;
      }
      // A token is renewed once. After that, the new one has just not reached all of GitHub's servers.
      if (attempt === 0) current = await token(current);
      else await sleep(attempt * 1000);
    }
  });
  return { api, repo, people: openPeople(api, repo), token: () => token() };
}

function parseRepository(repository: string): Repo {
  const { owner, repo } = /^(?<owner>[\w.-]+)\/(?<repo>[\w.-]+)$/.exec(repository.trim())?.groups ?? {};
  if (owner && repo) return { owner, repo };
  throw new UsageError(`GITHUB_REPOSITORY is ${JSON.stringify(repository)}. Write it as owner/name.`);
}

/** Makes clients that share one cache, and that all fall silent when one of them meets a rate limit. */
function connector({ apiUrl, repository }: GitHubOptions): (options: ApiOptions) => Api {
  const fetch = cachingFetch();
  let quietUntil = 0;

  function rest(seconds: number): false {
    quietUntil = Math.max(quietUntil, Date.now() + Math.max(seconds, 60) * 1000);
    return false;
  }

  function stopIfThrottled(): void {
    if (Date.now() >= quietUntil) return;
    const until = new Date(quietUntil).toISOString();
    throw new ThrottledError(`GitHub's rate limit is reached until ${until}. A tick after that goes on from here.`);
  }

  // GitHub allows 180 writes a minute, of which 80 may create content. The id keeps other clients out of our queues.
  const queues: object = { id: randomUUID(), write: perMinute(150), notifications: perMinute(75) };
  const throttle = { ...queues, onRateLimit: rest, onSecondaryRateLimit: rest } satisfies ThrottlingOptions;

  return (options) => {
    const api = new (Octokit.plugin(retry, throttling))({
      ...options,
      baseUrl: apiUrl?.trim().replace(/\/$/, '') || undefined,
      userAgent: 'bellows',
      log: SILENT,
      request: { fetch, log: SILENT },
      retry: { retries: RETRIES, doNotRetry: [400, 401, 403, 404, 405, 409, 410, 422, 429, 451] },
      throttle,
    });
    api.hook.wrap('request', async (request, call) => {
      stopIfThrottled();
      // A POST whose reply was lost may have worked. Only its caller knows whether a second one is harmless.
      const isRepeatable = call.method !== 'POST' || call.request.repeatable;
      call.request = { ...call.request, retries: isRepeatable ? undefined : 0 };
      call.headers['x-github-api-version'] = '2022-11-28';
      try {
        return await request(call);
      } catch (error) {
        if (statusOf(error) === 429) rest(0);
        stopIfThrottled();
        throw explain(error, api.request.endpoint.parse(call), repository);
      }
    });
    return api;
  };
}
