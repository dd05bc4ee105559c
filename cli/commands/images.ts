import { appImages } from '../../engine/images';
import { combinePlugins } from '../../engine/plugin';
import { listed } from '../../gate/cluster/collections';
import { printable } from '../../gate/reports/text';
import { loadApp } from '../app';
import { helm } from '../helm';
import { appCommand, type AppOptions, formatOption, withFolder } from '../options';
import { say } from '../output';

interface Options extends AppOptions {
  readonly sources?: boolean;
  readonly format: 'text' | 'json';
}

export const command = appCommand(
  'images',
  'list every image that the app runs, for mirroring and scanning',
  '',
  '--sources',
)
  .argument('[folder]', 'a synthesized folder, in place of --app')
  .option('--sources', "only the mirror's images, each after the image that it is a copy of")
  .addOption(formatOption('text', 'json'))
  .action(async (folder: string | undefined, options: Options) => {
    const { assembly, plugins } = await loadApp(withFolder(folder, options));
    const list = await appImages(assembly, combinePlugins(plugins).contracts, helm);
    const lines = options.sources
      ? Object.entries(list.sources).map(([copy, source]) => `${source} ${copy}`)
      : list.images;
    if (options.format === 'json') console.log(JSON.stringify(list, null, 2));
    else for (const line of lines) console.log(printable(line));
    if (list.unknown.length === 0) return;
    say(`warning: the list is incomplete, since the images of these are not all known: ${listed(list.unknown, 5)}.`);
    if (list.unknown.some((subject) => subject.startsWith('release '))) {
      say(
        'A release is named because its chart was not pulled; run "underlay charts pull", and list the images again.',
      );
    }
  });
