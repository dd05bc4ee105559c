import { Command } from 'commander';
import { pullAppCharts, pullRepositoryCharts, verifyAppCharts } from '../../engine/charts';
import { combinePlugins } from '../../engine/plugin';
import { formatFindings, hasErrors, type ReportFormat } from '../../gate/reports';
import { loadApp } from '../app';
import { helm } from '../helm';
import { appCommand, type AppOptions, formatOption } from '../options';
import { say } from '../output';

function subcommand(name: string, description: string, work: typeof pullAppCharts): Command {
  return appCommand(name, description, '', 'istiod')
    .argument('[releases...]', 'only these releases')
    .addOption(formatOption('text', 'json', 'sarif', 'markdown'))
    .action(
      async (releases: string[], options: AppOptions & { readonly format: ReportFormat; readonly from?: string }) => {
        const common = { releases, helm, progress: say };
        const onApp = async (): ReturnType<typeof work> => {
          const { assembly, plugins } = await loadApp(options);
          return work(assembly, { ...common, contracts: combinePlugins(plugins).contracts });
        };
        const findings = await (options.from === undefined ? onApp() : pullRepositoryCharts(options.from, common));
        console.log(formatFindings(findings, options.format));
        if (hasErrors(findings)) process.exitCode = 1;
      },
    );
}

export const command = new Command('charts')
  .description('fetch the pinned charts, and compare them with their contracts')
  .addHelpText('after', '\nExamples:\n  underlay charts pull\n  underlay charts verify istiod')
  .addCommand(
    subcommand('pull', 'cache the pinned charts and record their digests in the lock file', pullAppCharts).option(
      '--from <folder>',
      "the charts that a repository names, instead of an app's; no lock file is kept",
    ),
  )
  .addCommand(
    subcommand('verify', 'render each pulled chart, and report broken contracts and idle values', verifyAppCharts),
  );
