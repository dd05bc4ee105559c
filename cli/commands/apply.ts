import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { MANIFEST } from '../../engine/assembly';
import { PLAN_MANIFEST } from '../../engine/deploy/saved-plans';
import { ALLOW_FLAG } from '../../engine/guards';
import { FOLDER_VARIABLE } from '../../sandbox/folder';
import { engineCommand, type EngineFlags, runEngine } from '../engine';
import { flowsOption, repeated } from '../gate-options';
import { commandLine, withFolder } from '../options';
import { say } from '../output';

const DESCRIPTION = 'plan, gate and apply each stack in order; or apply exactly the plans saved in a folder';

const isSynthesized = (folder: string): boolean =>
  existsSync(join(folder, MANIFEST)) && !existsSync(join(folder, PLAN_MANIFEST));

export const command = engineCommand('apply', DESCRIPTION, '', 'plans', '--app cdktf.out --auto-approve')
  .argument('[dir]', 'what "plan --out" wrote, which is applied without asking; or a synthesized folder')
  .option('--auto-approve', 'do not ask')
  .option(ALLOW_FLAG, 'let it delete or replace a database, bucket, volume, namespace, generated Secret or cluster')
  .addOption(flowsOption())
  .option('--waivers <file>', 'a file of waivers', repeated)
  .action(async (folder: string | undefined, flags: EngineFlags) => {
    const directory = folder !== undefined && !isSynthesized(folder) ? folder : undefined;
    const { stacks, deferred, urls } = await (directory === undefined
      ? runEngine(withFolder(folder, flags), (underlay, app, options) => underlay.deploy(app, options))
      : runEngine(flags, (underlay, app, options) => underlay.apply({ app, directory }, options)));
    console.log(stacks.length > 0 ? `Applied ${stacks.map(({ name }) => name).join(', ')}.` : 'No changes.');
    const note = process.env[FOLDER_VARIABLE] ? ', though nothing answers in the sandbox' : '';
    if (urls?.length) say([`\nPublished${note}:`, ...urls].join('\n  '));
    const app = directory === undefined ? withFolder(folder, flags) : flags;
    if (deferred.length > 0) {
      say(
        `\nDeferred, and so not applied: ${deferred.join(', ')}. To review them, run:\n  ${commandLine(['plan'], app)}`,
      );
    } else if (urls) {
      const only = flags.stack ? ['--stack', flags.stack.join(',')] : [];
      say(`\nNext, wait until it is healthy:\n  ${commandLine(['verify', ...only], app)}`);
    }
  });
