import { byCluster, selectStacks } from '../../engine/assembly';
import { chartStore, expandCharts, onlyStacks, readStacks } from '../../engine/gate';
import { combinePlugins } from '../../engine/plugin';
import { readApp } from '../../engine/synthesize';
import { caveatsOf } from '../../gate/reports/coverage';
import { combine } from '../../gate/readers/reading';
import { formatObjects } from '../../gate/reports/objects';
import { isRoute } from '../../model/route';
import { agynApp } from '../agyn';
import { resolveApp } from '../app';
import { helm } from '../helm';
import { appCommand, type AppOptions, formatOption, stackOption, withFolder } from '../options';
import { say } from '../output';

interface Options extends AppOptions {
  readonly stack?: string[];
  readonly expand?: boolean;
  readonly routes?: boolean;
  readonly format: 'yaml' | 'json';
}

const DESCRIPTION = 'print the Kubernetes objects that the stacks define, with placeholders for lookups and secrets';

export const command = appCommand('render', DESCRIPTION, '--stack deps --expand')
  .argument('[folder]', 'a synthesized folder, in place of --app')
  .addOption(stackOption())
  .option('--expand', 'add what the charts yield')
  .option('--routes', 'only the Istio Gateways and VirtualServices, which Argo CD is to adopt')
  .addOption(formatOption('yaml', 'json'))
  .action(async (folder: string | undefined, { stack, expand, routes, format, ...options }: Options) => {
    const { source, plugins, environment } = resolveApp(withFolder(folder, options));
    // The routes to commit are the same before and after the handover.
    const assembly = await readApp(
      routes && environment ? agynApp({ ...environment, gitops: undefined }) : source,
      say,
    );
    const [{ contracts }, expands] = [combinePlugins(plugins), expand && !routes];
    const clusters = byCluster(assembly)
      .map(readStacks)
      .map((reading) => (expands ? expandCharts(reading, contracts, chartStore(helm, assembly)) : reading));
    const reading = onlyStacks(combine(await Promise.all(clusters)), selectStacks(assembly.stacks, stack));
    if (expands) for (const note of caveatsOf(reading)) say(`note: ${note}`);
    const objects = routes ? reading.objects.filter(({ object }) => isRoute(object)) : reading.objects;
    process.stdout.write(formatObjects(objects, format));
  });
