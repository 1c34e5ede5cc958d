import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findProgram } from '../../src/sandbox/paths.ts';
import { canSandbox } from '../support/sandbox.js';
import { machine, read, writeFiles } from './setup.js';

const { PATH } = process.env;

describe.skipIf(!canSandbox)('in the sandbox', () => {
  test('only the clone, its HOME and the named folders can be written', async () => {
    const { open, root, cwd, home, scratch } = machine();
    writeFiles(root, { 'scratch/cache/old': '', 'scratch/objects/pack': 'packed', 'data/set': 'data' });
    const [cache, objects, data] = [join(scratch, 'cache'), join(scratch, 'objects'), join(root, 'data')];
    const { sh } = await open({ readable: [data] });
    const { output } = await sh(
      `for d in . ~ ${cache} ${objects} ${data} ${scratch}; do touch $d/new; done 2>/dev/null
       for d in / /usr /etc; do test -w $d && echo $d; done; cat ${objects}/pack ${data}/set`,
      { writable: [cache], readable: [objects] },
    );
    expect(output).toBe('packeddata');
    const written = [cwd, home, cache, objects, data, scratch].filter((folder) => existsSync(join(folder, 'new')));
    expect(written).toEqual([cwd, home, cache]);
  });

  test('a command is not root, cannot become root, and has none of the private parts of the system', async () => {
    const { sh } = await machine().open();
    const { output } = await sh(`
      id -u; grep -E '^(NoNewPrivs|CapEff)' /proc/self/status
      node -p 'os.userInfo().homedir === process.env.HOME'
      test -s /etc/shadow && echo shadow; test -e /var/run && echo run; test -w /proc/sys/kernel/core_pattern && echo sys`);
    expect(output).toMatch(/^[1-9]\d*\nCapEff:\s+0+\nNoNewPrivs:\s+1\ntrue\n$/);
  });

  test('what is hidden stays so under a readable path, through a symlink, and when it appears later', async () => {
    const { open, root, user } = machine();
    writeFiles(user, { 'code/lib/a': 'open ', 'code/checkout/a': 'closed', 'code/token': 'closed' });
    symlinkSync(join(user, 'code'), join(root, 'alias'));
    const hidden = ['checkout', 'token', 'state'].map((name) => join(user, 'code', name));
    const { sh } = await open({ readable: ['~/code', join(root, 'alias'), '~/not-here'], hidden });
    writeFiles(user, { 'code/state/a': 'closed' });
    const { output } = await sh(`for d in ${user}/code ${root}/alias; do cat $d/*/a $d/token 2>/dev/null; done`);
    expect(output).toBe('open open ');
  });

  test('a symlink out of a readable folder works when it is named itself, as resolv.conf is', async () => {
    const { open, root } = machine();
    writeFiles(root, { 'run/resolve/stub': 'nameserver', 'run/resolve/other': 'closed', 'etc/hosts': '' });
    symlinkSync('../run/resolve/stub', join(root, 'etc/resolv.conf'));
    const { sh } = await open({ readable: [`${root}/etc`, `${root}/etc/resolv.conf`], hidden: [`${root}/run`] });
    expect((await sh(`cat ${root}/etc/resolv.conf; ls ${root}/run/resolve`)).output).toBe('nameserverstub\n');
    expect((await sh('cat /etc/resolv.conf')).output).toBe(read('/etc/resolv.conf'));
  });

  test('toolchains on PATH work, and what lies beside them stays out of reach', async () => {
    const { open, user } = machine();
    writeFiles(user, {
      '.nvm/versions/node/v20/lib/node_modules/tool/cli': '#!/bin/sh\necho nvm',
      '.nvm/versions/node/v20/bin/other': '',
      'app/node_modules/lint/bin/cli': `#!/bin/sh\ncat ${user}/app/node_modules/helper/text`,
      'app/node_modules/helper/text': 'sibling\n',
      'app/node_modules/.bin/other': '',
      '.pyenv/shims/snake': `#!/bin/sh\nexec ${user}/.pyenv/versions/3/bin/snake`,
      '.pyenv/versions/3/bin/snake': '#!/bin/sh\necho shim',
      '.cargo/bin/crab': '#!/bin/sh\ncat "$RUSTUP_HOME/toolchains/stable"',
      '.rustup/toolchains/stable': 'rustup\n',
      '.local/share/native/v2/program': '#!/bin/sh\necho linked',
      '.local/bin/other': '',
      'bin/own': '#!/bin/sh\necho own',
      '.cargo/credentials.toml': 'closed',
      '.local/share/keyrings/login': 'closed',
      'app/.env': 'closed',
      'lib/notes': 'closed',
      '.netrc': 'closed',
    });
    symlinkSync('../lib/node_modules/tool/cli', join(user, '.nvm/versions/node/v20/bin/tool'));
    symlinkSync('../lint/bin/cli', join(user, 'app/node_modules/.bin/lint'));
    symlinkSync('v2', join(user, '.local/share/native/current'));
    symlinkSync(join(user, '.local/share/native/current/program'), join(user, '.local/bin/native'));
    const folders = ['.nvm/versions/node/v20/bin', 'app/node_modules/.bin', '.pyenv/shims', '.cargo/bin', '.local/bin'];
    const path = [...[...folders, 'bin', '', '..'].map((folder) => join(user, folder)), '.', PATH].join(':');
    const { sh } = await open({ hostEnv: { PATH: path } });
    const { output } = await sh(`tool; lint; snake; crab; native; own; grep -rl closed ${user}`);
    expect(output).toBe('nvm\nsibling\nshim\nrustup\nlinked\nown\n');
  });

  test('git, npm ci and npm test work', async () => {
    const { open, cwd } = machine();
    const manifest = { name: 'app', scripts: { test: 'node test.js' }, dependencies: { dep: 'file:dep' } };
    writeFiles(cwd, {
      'package.json': JSON.stringify(manifest),
      'dep/package.json': '{ "name": "dep", "version": "1.0.0" }',
      'dep/index.js': 'module.exports = "tested"',
      'test.js': 'console.log(require("dep"))',
    });
    const { sh } = await open();
    const exit = await sh(
      `npm install --package-lock-only && npm ci && npm test &&
       git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -m committed`,
      { env: { npm_config_offline: 'true', npm_config_audit: 'false', npm_config_update_notifier: 'false' } },
    );
    expect(exit).toMatchObject({ code: 0, output: expect.stringMatching(/tested.*committed/s) });
  });

  test.skipIf(!findProgram('chromium', PATH))('headless Chromium works', async () => {
    const { open, cwd } = machine();
    writeFiles(cwd, { 'page.html': '<script>document.write(6 * 7 + " rendered")</script>' });
    const { sh } = await open();
    const quiet = '--disable-background-networking --disable-component-update --host-resolver-rules="MAP * ~NOTFOUND"';
    const exit = await sh(`chromium --headless --disable-gpu --no-first-run ${quiet} --dump-dom page.html`);
    expect(exit).toMatchObject({ code: 0, output: expect.stringContaining('42 rendered') });
  });

  test.each(['~', '~/', '/', 'relative/path'])('sandbox.readable may not have %s', async (entry) => {
    await expect(machine().open({ readable: [entry] })).rejects.toMatchObject({
      exitCode: 2,
      message: expect.stringContaining(`"${entry}"`),
    });
  });
});

test.skipIf(process.platform !== 'linux')('without bubblewrap, the error says how to get it', async () => {
  const { open, root } = machine();
  await expect(open({ enabled: true, hostEnv: { PATH: root } })).rejects.toThrow(/ENOENT.*apt-get install bubblewrap/);
});

describe.skipIf(process.platform !== 'linux')('where AppArmor keeps bubblewrap from starting', () => {
  function runner(environment) {
    const { open, root } = machine();
    const bin = join(root, 'bin');
    mkdirSync(join(root, 'calls'));
    writeFiles(bin, {
      bwrap: `#!/bin/sh
        grep -qs userns=0 ${root}/calls/sudo && exec ${findProgram('bwrap', PATH)} "$@"
        echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1`,
      sudo: `#!/bin/sh\necho "sudo $*" >> ${root}/calls/sudo`,
    });
    const hostEnv = { PATH: `${bin}:${PATH}`, RUNNER_ENVIRONMENT: environment };
    return { open: (setUp) => open({ enabled: true, setUp, hostEnv }), calls: join(root, 'calls') };
  }

  test.each([
    ['github-hosted', false],
    ['self-hosted', true],
  ])('a %s machine with setUp %s is left alone, and the fix is named', async (environment, setUp) => {
    const { open, calls } = runner(environment);
    await expect(open(setUp)).rejects.toThrow(/uid map: Permission denied.*apparmor_restrict.*"enabled": false/);
    expect(readdirSync(calls)).toEqual([]);
  });

  test.skipIf(!canSandbox)('a hosted runner is set up', async () => {
    const { open, calls } = runner('github-hosted');
    const { sh } = await open(true);
    expect(read(calls, 'sudo')).toBe('sudo -n sysctl -w kernel.apparmor_restrict_unprivileged_userns=0\n');
    expect(await sh('true')).toMatchObject({ code: 0 });
  });
});
