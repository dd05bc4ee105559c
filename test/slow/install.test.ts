/** From an empty folder to a deployed platform. Installing from git builds the last commit, not the working tree. */
import { join } from 'node:path';
import { install, must, pack, tool } from '../support/package';
import { folder, ROOT } from '../support/project';

test.each([
  ['the tarball', pack],
  ['a git URL', () => `git+file://${ROOT}`],
])(
  'installed from %s, init, check, sandbox up, cdktf deploy, apply and verify work',
  async (_, source) => {
    const cwd = join(folder({ "it's mine/package.json": '{}' }), "it's mine");
    await install(cwd, await source());
    const bin = join(cwd, 'node_modules/.bin/underlay');
    await must(bin, ['init'], { cwd });
    await must(bin, ['check'], { cwd });
    const { env } = JSON.parse(await must(bin, ['sandbox', 'up', '--format', 'json'], { cwd }));
    try {
      await must(tool('cdktf'), ['deploy', 'system', '--auto-approve'], { cwd, env });
      await must(bin, ['apply', '--auto-approve'], { cwd, env });
      await must(bin, ['verify'], { cwd, env });
      const { stacks } = JSON.parse(await must(bin, ['plan', '--format', 'json'], { cwd, env }));
      expect(stacks.map(({ status }) => status)).toEqual(Array(5).fill('unchanged'));
    } finally {
      await must(bin, ['sandbox', 'down'], { cwd });
    }
  },
  1_800_000,
);
