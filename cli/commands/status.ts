import { Underlay } from '../../engine';
import { statusText } from '../../engine/report/status';
import { resolveApp } from '../app';
import { engineCommand, type EngineFlags } from '../engine';
import { formatOption } from '../options';
import { columns, show } from '../output';
import { Terminal } from '../terminal';

const DESCRIPTION = 'show the URLs, stacks, releases, drift, last backup and expiring certificates; runs no Terraform';

export const command = engineCommand('status', DESCRIPTION, '', '--format json')
  .addOption(formatOption('text', 'json'))
  .action(async (flags: EngineFlags & { readonly format: string }) => {
    const { source, plugins } = resolveApp(flags);
    const status = await new Underlay({ io: new Terminal(), plugins }).status(source, { stacks: flags.stack });
    if (flags.format === 'json') console.log(JSON.stringify(status, null, 2));
    else show(statusText(status, columns()));
  });
