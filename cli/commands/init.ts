import { existsSync } from 'node:fs';
import { dirname, relative } from 'node:path';
import { Command, Option } from 'commander';
import { projectIn } from '../../engine/synthesize';
import { InputError } from '../../model/errors';
import { textAt } from '../../model/json';
import { shellWord } from '../../model/shell';
import { appTemplate } from '../../templates/app';
import {
  cdktfJson,
  CI_SYSTEMS,
  type CiSystem,
  create,
  DEFAULT_CONFIG,
  GITIGNORE,
  ignoresState,
  pathFrom,
  pipeline,
  type ProjectFile,
} from '../../templates/project';
import { CLUSTER_KINDS, type Environment, environmentTemplate, loadEnvironment } from '../agyn';
import { isOurs } from '../app';

interface Flags {
  readonly template: 'agyn' | 'app';
  readonly kind?: Environment['cluster']['kind'];
  readonly config?: string;
  readonly ci?: CiSystem;
}

const APP_FILE = 'main.mjs';

const write = (file: ProjectFile): void => console.log(`${create(file)} ${file.path}`);

/** State and saved plans must not be committed by accident. */
function ignoreState(): void {
  write(GITIGNORE);
  if (ignoresState()) return;
  console.error('warning: add .underlay/ and cdktf.out/ to .gitignore; the first will hold Terraform state and plans');
}

function checkForWorkflow(config: string): void {
  // GitHub evaluates "${{" wherever it stands.
  if (relative('.', config).startsWith('../') || config.includes('${{')) {
    throw new InputError(`${config}: a workflow needs a file within this folder, with no "\${{" in its path`);
  }
  if (!existsSync(config)) return;
  const { state, cluster } = loadEnvironment(config);
  if (state.backend === 'local') {
    console.error(`warning: a runner keeps no local state; set state.backend to kubernetes or s3 in ${config}`);
  }
  if (cluster.kubeconfig)
    console.error(`warning: the workflow sets KUBECONFIG; remove cluster.kubeconfig from ${config}`);
}

/** The commands take the app that an existing cdktf.json names, whatever else is written beside it. */
function warnOfOtherApp(wantsAgyn: boolean): void {
  const app = textAt(projectIn('.'), 'app');
  if (app === undefined || isOurs(app) === wantsAgyn) return;
  const other = wantsAgyn ? `"${app}"` : 'the Agyn platform';
  console.error(
    `warning: cdktf.json names ${other} as the app, so the commands will take that; use a folder for each app`,
  );
}

// The default is not $UNDERLAY_CONFIG, which may name a sandbox's copy.
function startAgyn({ config = DEFAULT_CONFIG, kind, ci }: Flags): void {
  if (ci) checkForWorkflow(config);
  warnOfOtherApp(true);
  if (kind && existsSync(config)) console.error(`warning: ${config} exists, so --kind changes nothing`);
  const schema = pathFrom(dirname(config), 'underlay.schema.json');
  write({ path: config, content: environmentTemplate(schema, ci !== undefined, kind) });
  write(cdktfJson(`node ${shellWord(pathFrom('.', 'dist/main.js'))}`, 'cdktf-underlay'));
  ignoreState();
  if (ci) {
    const { name, cluster, state } = loadEnvironment(config);
    const needsAws = cluster.kind === 'eks' || state.backend === 's3';
    write(pipeline(ci, { name, file: relative('.', config), needsAws }));
  }
  const flag = config === DEFAULT_CONFIG ? '' : ` -c ${shellWord(config)}`;
  const install = kind === 'eks' ? '\n  npm install @cdktf/provider-aws@21' : '';
  console.log(`\nNext, name your domain and cluster in ${config}, and run:${install}\n  npx underlay check${flag}`);
}

function startApp({ config, kind, ci }: Flags): void {
  if (config !== undefined) throw new InputError('an app of your own has no environment file; leave out -c');
  warnOfOtherApp(false);
  // An existing cdktf.json names the app, so a second one would never run.
  const isNew = !existsSync('cdktf.json');
  if (isNew) write({ path: APP_FILE, content: appTemplate(kind) });
  write(cdktfJson(`node ${APP_FILE}`, 'app'));
  ignoreState();
  if (ci) {
    console.error('warning: a runner keeps no local state; give each stack a remote backend, such as S3Backend');
    write(pipeline(ci, { name: 'production', needsAws: kind === 'eks' }));
  }
  console.log(`\nNext, ${isNew ? `name your cluster in ${APP_FILE}, and ` : ''}run:\n  npx underlay check`);
}

const EXAMPLES = `
Examples:
  underlay init                            the Agyn platform, on k3s
  underlay init --kind eks --ci github     the same on EKS, with a workflow
  underlay init --template app             an app of your own`;

export const command = new Command('init')
  .description('start a project in this folder; overwrites nothing')
  .addOption(
    new Option('--template <name>', 'the Agyn platform, or an app of your own')
      .choices(['agyn', 'app'])
      .default('agyn'),
  )
  .addOption(new Option('--kind <kind>', 'the kind of cluster (default for Agyn: k3s)').choices(CLUSTER_KINDS))
  .option('-c, --config <file>', `the environment file to write (default: ${DEFAULT_CONFIG})`)
  .addOption(new Option('--ci <system>', 'also write a pipeline that checks, plans and applies').choices(CI_SYSTEMS))
  .addHelpText('after', EXAMPLES)
  .action((flags: Flags) => (flags.template === 'app' ? startApp(flags) : startAgyn(flags)));
